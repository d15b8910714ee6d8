# Memcached: a cache server on a Unix socket, in little enough memory that it evicts.
PACKAGE=memcached/bookworm COMPILER=gcc
compile() {
  defines _GNU_SOURCE ENDIAN_LITTLE HAVE_{GCC_ATOMICS,GCC_64ATOMICS,EVENTFD,GETOPT_LONG,ACCEPT4,CLOCK_GETTIME,UNISTD_H} \
    HAVE_{STDBOOL_H,INTTYPES_H,MLOCKALL,SIGIGNORE} SIZEOF_VOID_P=8 {PACKAGE,VERSION}='"1"' >config.h
  link_c -DNDEBUG -DHAVE_CONFIG_H -I. -include config.h -include stdbool.h -include inttypes.h \
    {assoc,authfile,base64,bipbuffer,cache,crawler,daemon,hash,items,itoa_ljust,jenkins_hash,logger,memcached}.c \
    {murmur3_hash,proto_bin,proto_text,restart,slab_automove,slabs,stats_prefix,thread,util}.c -levent -pthread
}
workload() {
  "$@" -s socket -u "$(id -un)" -t 1 -m 8 -A &
  python3 "$INPUTS/memcached_client.py" socket || { kill $! && return 1; }
  wait $!
}

# MariaDB 10.5 -> 10.11: a large C++ server, reading statements from a file. g++ -O2 -g1, not PIE.
# Held out: never tune on it. The new release sleeps for 0.1 s as it exits, in every binary alike.
OLD=mariadb-10.5/bullseye NEW=mariadb/bookworm
configure_server() {
  local folder flags='-O2 -g1 -w -DNDEBUG -DDBUG_OFF -fno-pie -no-pie -fno-reorder-blocks-and-partition'
  # Every folder here is a plugin. The server needs these, or in the case of perfschema its headers.
  for folder in storage/* plugin/*; do
    case ${folder#*/} in
      csv | heap | maria | myisam | myisammrg | perfschema | userstat | type_geom | type_inet | type_uuid) ;;
      *) rm -r "$folder" ;;
    esac
  done
  # With the system's libraries the build downloads nothing.
  cmake -B objdir -G Ninja -DCMAKE_BUILD_TYPE=None -DCMAKE_{C,CXX}_FLAGS="$flags" \
    -DCMAKE_C_COMPILER=gcc -DCMAKE_CXX_COMPILER=g++ -DCMAKE_EXE_LINKER_FLAGS=-Wl,--emit-relocs \
    -DWITH_{SSL,ZLIB,PCRE,LIBFMT}=system -DPLUGIN_{PERFSCHEMA,PARTITION,THREAD_POOL_INFO,S3}=NO \
    -DWITH_{WSREP,UNIT_TESTS,MARIABACKUP,SAFEMALLOC,NUMA,URING}=OFF -DWITH_SYSTEMD=no -DWITH_EXTRA_CHARSETS=none \
    -D{SECURITY_HARDENED,ENABLE_DTRACE,UPDATE_SUBMODULES,MYSQL_MAINTAINER_MODE}=OFF -D{DISABLE_SHARED,WITHOUT_ABI_CHECK}=ON
}
compile() {
  configure_server
  ninja -C objdir -j"$JOBS" mariadbd
  cp objdir/sql/mariadbd "$SIDE/bin"
  install -D -m 644 objdir/sql/share/english/errmsg.sys "$SIDE/share/english/errmsg.sys"
  find objdir \( -name '*.o' -o -name '*.a' -o -name mariadbd \) -delete
  rm -r mysql-test
}
# bootstrap SERVER...: runs the statements on standard input in an empty database, with no socket or port, and prints
# the files that they export. The first statement that fails ends the server with an error.
bootstrap() {
  local data status=0
  data=$(mktemp -d)
  "$@" --no-defaults --bootstrap --skip-networking --datadir="$data" --tmpdir="$data" --lc-messages-dir="$SIDE/share" \
    --default-storage-engine=Aria --debug-no-sync --aria-checkpoint-interval=0 --aria-pagecache-buffer-size=16M \
    --key-buffer-size=1M --character-set-server=utf8mb4 --use-stat-tables=never --log-warnings=0 --silent-startup >&2 || status=$?
  ((status)) || cat "$data"/shop/*.txt
  rm -r "$data"
  return "$status"
}
workload() { awk -v n=1200 -f "$WORKLOADS/shop.awk" | bootstrap "$@"; }
smoke() { bootstrap "$@" <"$WORKLOADS/shop_smoke.sql"; }

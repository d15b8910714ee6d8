# LevelDB: a log-structured store, under writes, reads, scans, compaction and recovery.
PACKAGE=leveldb/bookworm COMPILER=gcc
compile() {
  local file
  for file in {db,table,util}/*.cc; do
    case $file in
      *test*.cc | *windows.cc | db/c.cc | db/leveldbutil.cc | db/dumpfile.cc | db/repair.cc) ;;
      *) one_unit "$file" ;;
    esac
  done >all.cc
  one_unit "$INPUTS/leveldb_driver.cc" >>all.cc
  link_cxx -std=c++11 -fno-exceptions -fno-rtti -DNDEBUG -DLEVELDB_PLATFORM_POSIX -I. -Iinclude all.cc -pthread
}
workload() { "$@" store; }

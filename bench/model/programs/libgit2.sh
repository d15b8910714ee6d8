# libgit2's example client: keeps a repository through commits, stashes, merges and searches of its history.
PACKAGE=libgit2/bookworm COMPILER=clang
compile() {
  cmake -B objects -G Ninja -DCMAKE_C_COMPILER=clang-19 -DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS='-O2 -g -w -DNDEBUG' \
    -D{BUILD_SHARED_LIBS,BUILD_TESTS,BUILD_CLI,USE_SSH,USE_HTTPS,USE_NTLMCLIENT}=OFF -DUSE_SHA1=CollisionDetection \
    -DREGEX_BACKEND=regcomp -DUSE_HTTP_PARSER=system
  ninja -C objects -j1 libgit2package
  link_c -Iinclude examples/*.c objects/libgit2.a -lhttp_parser -lz -pthread
}
workload() {
  local round
  export HOME=$PWD
  printf '[user]\nname = Tester\nemail = tester@example.invalid\n' >.gitconfig
  "$@" init --initial-commit project
  cd project
  cp -r "$SRC"/{examples,docs,cmake} .
  printf '*.o\n/build/\n' >.gitignore
  printf '*.c text diff=cpp\n*.md text eol=lf\n' >.gitattributes
  for round in 1 2 3 4; do
    "$@" add '*'
    "$@" commit -m "Round $round"
    "$@" tag -m "Release $round" "v$round" HEAD
    sed -i "$((round * 9))~37s/e/E/" examples/[a-d]*.c docs/[a-d]*.md
    mv cmake* "cmake$round"
    "$@" status
  done
  "$@" diff
  "$@" diff -M50 --stat v1 v4
  "$@" log -p
  "$@" blame examples/diff.c
  "$@" describe
  "$@" for-each-ref
  "$@" rev-list v1..v4
  "$@" stash
  "$@" checkout --force v2
  "$@" merge v4
  "$@" clone . ../copy
}

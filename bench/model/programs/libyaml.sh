# LibYAML: loads documents, writes them out and compares the result.
PACKAGE=libyaml/bookworm COMPILER=gcc FLAGS=(-O3)
compile() {
  link_c -Iinclude -DYAML_VERSION_{MAJOR,MINOR,PATCH}=0 '-DYAML_VERSION_STRING=""' src/*.c tests/run-dumper.c
}
workload() {
  python3 "$INPUTS/records.py" yaml 300 >records.yaml
  "$@" records.yaml "$SRC"/examples/*.yaml
  "$@" -c -u "$SRC"/examples/*.yaml
}

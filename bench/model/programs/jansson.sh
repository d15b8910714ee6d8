# Jansson: reads and writes JSON, with its own test driver.
PACKAGE=jansson/bookworm COMPILER=clang FLAGS=(-fno-pie -no-pie)
compile() {
  defines HAVE_{STDINT,UNISTD,SYS_TYPES}_H INITIAL_HASHTABLE_ORDER=3 >src/jansson_private_config.h
  link_c -Isrc -Iandroid -DHAVE_CONFIG_H src/*.c test/bin/json_process.c -lm
}
workload() {
  local file
  python3 "$INPUTS/records.py" json 600 >records.json
  JSON_INDENT=2 JSON_SORT_KEYS=1 "$@" --env <records.json
  JSON_COMPACT=1 JSON_ENSURE_ASCII=1 STRIP=1 "$@" --env <records.json
  for file in "$SRC"/test/suites/valid/{real,utf}*/input; do "$@" --env <"$file"; done
  for file in "$SRC"/test/suites/invalid/unterminated*/input; do "$@" --env <"$file" || true; done
}

# shellcheck shell=bash disable=SC2034
# Turns a pair into its AArch64 twin, which is built with a cross compiler and run under qemu. A recipe sources this
# after the recipe that it is the twin of.
ARM_TOOLS=$CORPUS/.aarch64
CROSS=aarch64-linux-gnu-
CLANG_TARGET=--target=aarch64-linux-gnu
# Debian's qemu loads no plugins, so this one is conda-forge's.
QEMU=$ARM_TOOLS/qemu/bin/qemu-execve-aarch64
EMULATOR=("$QEMU" -L /usr/aarch64-linux-gnu -cpu neoverse-n1 -seed 1)
BOLT_RUNTIME=(--runtime-instrumentation-lib="$ARM_TOOLS/debian/usr/lib/llvm-$LLVM/lib/libbolt_rt_instr.a")

"$HERE/../.ci/install-packages" g++-aarch64-linux-gnu libc6-dev-arm64-cross >&2
"$HERE/../.ci/unpack-arm64" "$ARM_TOOLS/debian" "libbolt-$LLVM-dev" >&2
[[ -x $QEMU ]] || micromamba create -q -y -p "$ARM_TOOLS/qemu" --override-channels -c conda-forge qemu-execve-aarch64=10.2.2 >&2 ||
  die "the AArch64 pairs need micromamba; docs/install.md says where to get it"
[[ $ARM_TOOLS/events.so -nt $HERE/qemu_events.c ]] || gcc -O2 -shared -fPIC "$HERE/qemu_events.c" -o "$ARM_TOOLS/events.so"

count_events() {
  workload "${EMULATOR[@]}" -plugin "$ARM_TOOLS/events.so,output=$1.counted" "$1" >"$1.out" 2>"$1.err"
}

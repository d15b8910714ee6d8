# A thin front to CMake. `make` only builds; the other targets first install the Debian packages
# that they need and the machine lacks.
JOBS ?= $(shell nproc)
LLVM ?= 22

packages.build := build-essential cmake libclang-19-dev libdw-dev libelf-dev libiberty-dev libjansson-dev \
	libmd-dev libprotobuf-c-dev libxxhash-dev libyaml-dev libzstd-dev libzydis-dev protobuf-c-compiler \
	zlib1g-dev
packages.demo := valgrind bolt-$(LLVM)
packages.bench := python3 clang-19 libstb-dev
packages.test := python3 gdb libcmocka-dev clang lld clang-19 lld-19 llvm-19 libclang-rt-19-dev \
	bolt-19 libbolt-19-dev bolt-22 libbolt-22-dev clang-22 lld-22 llvm-22 rustc git zstd chromium \
	valgrind linux-perf man-db dpkg-dev file pkg-config libstb-dev dwz gcc-12 libclang-rt-22-dev \
	g++-12 bear ccache golang-go libdebuginfod1 libgoogle-perftools-dev
packages.test += g++-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
# Debian 12 has gold in binutils itself.
packages.test += $(if $(shell grep -s '^12\.' /etc/debian_version),,binutils-gold)
packages.fuzz := clang-19 lld-19 libclang-rt-19-dev llvm-19
packages.lint := clang-format-19 clang-tidy-19 mypy ninja-build shellcheck git

# $(call install,GROUP...)
install = @.ci/install-packages $(sort $(foreach group,build $1,$(packages.$(group))))
# $(call build,FOLDER,CMAKE OPTIONS,TARGET)
build = cmake -S . -B $1 $2 && MAKEFLAGS=--no-print-directory cmake --build $1 -j $(JOBS) -t $3
ctest = ctest -j $(JOBS) --output-on-failure --no-tests=error --timeout 600 --test-dir
# These spend their time in packaging and in other build systems.
unsanitized := e2e/test_(install|recipes)

.PHONY: all deps deps-ci test test-sanitized test-arm64 print-build-packages lint fuzz demo bench clean
.NOTPARALLEL:

all:
	$(call build,build,,programs)

deps:
	$(call install)

deps-ci:
	$(call install,test fuzz lint)
	@.ci/install-toolchains --required >/dev/null

test:
	$(call install,test)
	@.ci/install-toolchains >/dev/null
	$(call build,build,-DREKINDLE_TESTS=ON,all)
	$(ctest) build

test-sanitized:
	$(call install,test)
	@.ci/install-toolchains >/dev/null
	$(call build,build-sanitize,-DREKINDLE_TESTS=ON -DREKINDLE_SANITIZE=ON,all)
	$(ctest) build-sanitize -E '$(unsanitized)'

test-arm64:
	$(call install,test)
	@.ci/install-toolchains >/dev/null
	$(call build,build,,rekindle)
	JOBS=$(JOBS) .ci/cross-arm64

print-build-packages:
	@echo $(packages.build)

lint:
	$(call install,test lint)
	cmake -S . -B build -DREKINDLE_TESTS=ON
	.ci/lint

# Brief and repeatable; `make fuzz SECONDS_EACH=600` searches for that long with each target.
fuzz:
	$(call install,fuzz)
	$(call build,build-fuzz,-DCMAKE_C_COMPILER=clang-19 -DREKINDLE_FUZZ=ON,fuzzers)
	tests/fuzz/run $(if $(SECONDS_EACH),--seconds $(SECONDS_EACH)) build-fuzz

demo:
	$(call install,demo)
	$(call build,build,,rekindle)
	LLVM=$(LLVM) examples/demo

bench:
	$(call install,bench)
	$(call build,build,,programs)
	bench/run $(ARGS)

clean:
	rm -rf build build-arm64 build-fuzz build-sanitize

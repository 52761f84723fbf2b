# Short names for the usual commands. CMake does the building; CMakePresets.json has the other configurations.

JOBS ?= $(shell nproc)
BUILD = cmake --build --preset release --parallel $(JOBS)

.PHONY: check-packages check-platforms release all cuda demo test test-gpu test-aarch64 sanitize fuzz lint format bench bench-transformers npm web test-web packages node-packages configure clean

all: configure
	$(BUILD) --target weft_cli

demo: all
	scripts/install-packages.sh --node
	scripts/demo.sh

test: node-packages configure
	$(BUILD)
	ctest --preset release --parallel $(JOBS)
	WEFT_NATIVE_DIR=$(CURDIR)/build npm test

# From now on, builds have the CUDA back end, with or without a toolkit, and the tests compile its kernels.
cuda: packages
	toolkit=$$(scripts/install-cuda.sh) && \
	  cmake --preset release -DWEFT_CUDA_INCLUDE_DIR=$$toolkit/include -DWEFT_REQUIRE_CUDA=ON

# With a GPU, the tests of ops and kernels compare it with the reference too. Without one, its own tests are skipped.
test-gpu: configure
	$(BUILD) --target backend_cuda_test backend_cpu_test ops_test plan_test distributed_test
	ctest --preset release --parallel $(JOBS) -R '^(backend_cuda|backend_cpu|ops|plan|distributed)$$'

test-aarch64:
	scripts/test-aarch64.sh

sanitize: packages
	for preset in asan tsan; do \
	  cmake --preset $$preset && cmake --build --preset $$preset --parallel $(JOBS) && ctest --preset $$preset || exit; \
	done

FUZZ_SECONDS ?= 600
fuzz: packages
	scripts/install-packages.sh clang libclang-rt-dev
	cmake --preset fuzz && cmake --build --preset fuzz --parallel $(JOBS)
	scripts/fuzz.sh $(FUZZ_SECONDS)

lint: node-packages configure
	scripts/install-packages.sh clang-format clang-tidy
	scripts/lint.sh

format:
	git ls-files '*.h' '*.cpp' '*.cuh' | xargs clang-format -i

# See docs/performance.md. ARGS=--help lists the options.
bench: node-packages configure
	scripts/install-packages.sh time
	$(BUILD) --target weft_cli weft_kernel_bench
	npx tsx bench/cpu/main.ts $(ARGS)

bench-transformers: npm
	npx tsx bench/transformers/main.ts $(ARGS)

npm: node-packages configure
	npm run prepare

# PLATFORMS may name some, such as "linux-x64 win32-x64". See docs/platforms.md.
release: npm
	npx tsx scripts/release/build.ts $(PLATFORMS)

check-platforms: release
	npx tsx scripts/release/check.ts --deploy $(PLATFORMS)

check-packages: npm
	scripts/check-packages.sh

web: node-packages
	npx tsx scripts/build-wasm.ts
	npx vite --config web/vite.config.mts

# After `make npm`.
test-web:
	scripts/install-packages.sh chromium libvulkan1 firefox-esr libegl1 libgl1 libgl1-mesa-dri libpci3 xauth xvfb
	xvfb-run --auto-servernum npm run test:web

packages:
	scripts/install-packages.sh

# Without --ignore-scripts, npm would build the whole package.
node-packages:
	scripts/install-packages.sh --node
	[ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --ignore-scripts --no-audit --no-fund

configure: packages
	cmake --preset release

clean:
	rm -rf build dist

# A front for CMake. Each target installs the Debian packages that it lacks, and says so.

BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
CTEST_FLAGS ?=
BENCH_FLAGS ?=
ROWS ?=
DIR ?= /usr/include
PLATFORMS ?=
COMPILERS ?=
MUTANTS ?= *
SCHEDULES ?= 1000000
PROGRAMS ?= 20000
SCRIPTS ?= 5000
SOAK_SECONDS ?= 600
SOAK_TASKS ?= 4400000000

# The shell reads DIR from the environment, so any character in it is safe.
override DIR := $(value DIR)
export DIR
MAKEFLAGS += --no-print-directory

need = scripts/need gcc libc6-dev cmake
# For crew-admin, crewctl and two of the examples. The rest builds without them.
want = scripts/need --optional libjansson-dev libncurses-dev zlib1g-dev pkg-config libuv1-dev
# For settings files. make test does without them where libyaml is missing.
want_all = $(want) libyaml-dev
configure = cmake -S . -B "$(BUILD)" --log-level=NOTICE \
	-DBUILD_TESTING=OFF -DCREW_BUILD_BENCH=OFF $(CMAKE_FLAGS)
with_bench = -DCREW_BUILD_BENCH=ON -DCREW_BENCH_CONDA="$(abspath $(BUILD))/conda"
need_models = $(need) libcmocka-dev g++ spin relacy-dev
build = cmake --build "$(BUILD)" --parallel $(JOBS)

.PHONY: all demo test bench bench-check bench-programs install single-file package format lint clean help
.PHONY: compilers coverage models mutants oracle platforms scaling schedules soak
.PHONY: services services-load service-programs
.NOTPARALLEL:

all: ## build the libraries, crewctl and the examples
	@$(need)
	@$(want_all)
	@$(configure)
	@$(build)

demo: ## count the lines, words and bytes under DIR=... in parallel
	@$(need)
	@$(configure) --log-level=WARNING
	@$(build) --target count
	@"$(BUILD)/examples/count" "$$DIR"

test: ## build and run the tests
	@$(need) libcmocka-dev
	@$(want)
	@$(configure) -DBUILD_TESTING=ON -DCREW_BUILD_MODELS=OFF
	@$(build)
	@ctest --test-dir "$(BUILD)" --parallel $(JOBS) --output-on-failure --no-tests=error \
		$(CTEST_FLAGS)

# It counts the copy of the library that the tests link, and not the simulated one.
coverage: override BUILD := $(BUILD)/coverage
coverage: ## fail unless the tests run 95% of the lines of src/
	@$(need) libcmocka-dev gcovr
	@$(configure) -DBUILD_TESTING=ON -DCMAKE_BUILD_TYPE=None -DCMAKE_C_COMPILER=gcc \
		-DCMAKE_C_FLAGS='-DNDEBUG --coverage -fprofile-update=atomic'
	@$(build)
	@find "$(BUILD)" -name '*.gcda' -delete
	@ctest --test-dir "$(BUILD)" --parallel $(JOBS) --output-on-failure --no-tests=error \
		--exclude-regex '^(schedules/|admin/|example|sample)'
	@gcovr --filter src/ --fail-under-line 95 "$(BUILD)/tests/support"

oracle: ## compare crew with the JDK's ThreadPoolExecutor on SCRIPTS=5000 seeded scripts
	@$(need) libcmocka-dev default-jdk-headless
	@$(configure) -DBUILD_TESTING=ON
	@$(build) --target oracle_replay
	@tests/oracle/run "$(BUILD)" $(SCRIPTS)

services: service-programs ## drive examples/server and examples/worker, on loopback
	@tests/services/server.sh "$(BUILD)/examples/server/server"
	@tests/services/worker.sh "$(BUILD)/examples/worker/worker"

services-load: service-programs ## time examples/server under overload
	@tests/services/load.sh "$(BUILD)/examples/server/server"

service-programs:
	@$(need) pkg-config libjansson-dev libyaml-dev libmicrohttpd-dev \
		libhiredis-dev redis-server wrk curl
	@$(configure)
	@$(build) --target server worker

platforms: ## test or compile for each of PLATFORMS; see docs/platforms.md
	@JOBS=$(JOBS) tests/platforms/run "$(BUILD)/platforms" $(PLATFORMS)

compilers: ## build with the newest COMPILERS='gcc clang' of conda-forge; needs micromamba
	@$(need) pkg-config
	@JOBS=$(JOBS) tests/install/newest-compilers "$(BUILD)/newest" $(COMPILERS)

schedules: ## run the library under SCHEDULES=1000000 seeded schedules
	@$(need) libcmocka-dev
	@$(configure) -DBUILD_TESTING=ON
	@$(build) --target schedules
	@"$(BUILD)/tests/schedules/schedules" all 1 $(SCHEDULES)

scaling: ## count the cache lines that pass between 2, 8 and 64 simulated threads
	@$(need) libcmocka-dev
	@$(configure) -DBUILD_TESTING=ON
	@$(build) --target scaling
	@"$(BUILD)/tests/scaling/scaling"
	@"$(BUILD)/tests/scaling/scaling" ramps

models: ## search the SPIN model of the pool, and the Relacy model of its lock
	@$(need_models)
	@$(configure) -DBUILD_TESTING=ON -DCREW_BUILD_MODELS=ON
	@$(build) --target handshakes pool_model
	@ctest --test-dir "$(BUILD)" --parallel $(JOBS) --verbose --no-tests=error --label-regex models

mutants: ## remove each fence and re-check in turn, and fail unless a check notices
	@$(need_models) git python3
	@tests/models/mutate.py --scratch "$(BUILD)/mutants" '$(MUTANTS)'

soak: schedules ## those, PROGRAMS=20000 random programs, SOAK_SECONDS=600 of calls, 2^32 tasks
	@$(need) libcmocka-dev
	@$(configure) -DBUILD_TESTING=ON
	@$(build) --target property_tests soak_tests
	@"$(BUILD)/tests/property/property_tests" random_programs_keep_every_promise $(PROGRAMS) \
		2>"$(BUILD)/programs.log" || { tail -n 40 "$(BUILD)/programs.log"; false; }
	@"$(BUILD)/tests/soak/soak_tests" mixed_calls $(SOAK_SECONDS)
	@"$(BUILD)/tests/soak/soak_tests" tasks_through_one_pool $(SOAK_TASKS)

bench: runtimes = openjdk go-nocgo
bench: bench-programs ## time crew beside its peers: every row, or ROWS=headline
	@bench/run.py --build "$(BUILD)" --output "$(BUILD)/results" $(BENCH_FLAGS) $(ROWS)

# One round of crew's headline rows, for their checks.
bench-check:
	@$(need) g++ python3
	@$(configure) $(with_bench)
	@$(build) --target bench_crew
	@bench/run.py --build "$(BUILD)" --rounds 1 --peers crew headline

bench-programs:
	@$(need) g++ python3
	@scripts/bench-peers "$(BUILD)/conda" libdispatch taskflow tbb-devel $(runtimes)
	@$(configure) $(with_bench)
	@$(build) --target bench_programs

install: all ## install under /usr/local, or PREFIX=...
	@cmake --install "$(BUILD)" $(if $(PREFIX),--prefix "$(PREFIX)")

single-file: ## generate crew.c, crew.h and crew.hpp, to copy into a project
	@$(need)
	@$(configure)
	@$(build) --target single_file

# It is configured for /usr, so it has a build folder of its own.
package: override BUILD := $(BUILD)/package
package: ## make a Debian package and a source archive
	@$(need) dpkg-dev file
	@$(want_all)
	@$(configure) -DCMAKE_INSTALL_PREFIX=/usr
	@$(build) --target package package_source

lint: bench-programs ## check the format, and run each language's linter
	@$(need_models) libmicrohttpd-dev libhiredis-dev
	@$(want_all)
	@$(configure) -DBUILD_TESTING=ON -DCREW_BUILD_MODELS=ON $(with_bench)
	@scripts/lint "$(BUILD)"

format: ## format the C and C++ code
	@scripts/need clang-format git
	@git ls-files '*.[ch]' '*.[ch]pp' | xargs clang-format -i

clean: ## remove the build folder
	rm -rf "$(BUILD)"

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-12s %s\n", $$1, $$2 }' Makefile

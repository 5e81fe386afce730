# SPDX-License-Identifier: GPL-2.0
# Builds and runs the tests. docs/testing.md describes the targets.
PYTHON ?= /usr/bin/python3
JOBS ?= $(shell nproc)

# A workload is the subject of a profile, so it is built the same whatever CFLAGS says. A file
# tests/workloads/NAME.mk can add to one program's WORKLOAD_FLAGS.
WORKLOAD_CFLAGS = -std=gnu11 -O2 -g -pthread -fno-omit-frame-pointer -D_GNU_SOURCE $(WARNINGS)
WORKLOAD_DIR := $(BUILD)/tests/workloads
WORKLOADS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/workloads/*.c)) \
	     $(WORKLOAD_DIR)/inject-pie $(WORKLOAD_DIR)/inject.so
include $(wildcard tests/workloads/*.mk)

define build_workload
@mkdir -p $(@D)
$(CC) $(WORKLOAD_CFLAGS) -MMD -MP -MF $@.d $< -o $@ $(WORKLOAD_FLAGS)
endef

$(WORKLOAD_DIR)/%: tests/workloads/%.c
	$(build_workload)

$(WORKLOAD_DIR)/inject: WORKLOAD_FLAGS = -fno-pie -no-pie
$(WORKLOAD_DIR)/inject-pie: WORKLOAD_FLAGS = -fpie -pie
$(WORKLOAD_DIR)/inject-pie: tests/workloads/inject.c
	$(build_workload)

$(WORKLOAD_DIR)/inject.so: WORKLOAD_FLAGS = -fpic -shared
$(WORKLOAD_DIR)/inject.so: tests/workloads/preload/inject.c
	$(build_workload)

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*_test.c))
UNIT_HELPERS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_test.c,$(wildcard tests/unit/*.c)))

# An archive, so that each test links only the helpers that it calls.
$(BUILD)/tests/unit/helpers.a: $(UNIT_HELPERS)
	@mkdir -p $(@D)
	$(RM) $@
	$(AR) qcs $@ $^

$(UNIT_TESTS): %: %.o $(BUILD)/tests/unit/helpers.a $(BUILD)/libibsprof.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) -lcmocka -o $@

# T names files or folders, K is a pytest -k expression. A part of the suite runs in one process,
# and builds only the unit tests that it names.
T ?= tests
WORKERS ?= $(if $(K)$(filter-out tests,$(T)),0,$(JOBS))
CHOSEN_UNIT_TESTS = $(if $(filter tests tests/ tests/unit tests/unit/,$(T)),$(UNIT_TESTS), \
			 $(patsubst %.c,$(BUILD)/%,$(filter %_test.c,$(T))))
PYTEST = BUILD=$(BUILD) PYTHONDONTWRITEBYTECODE=1 $(PYTHON) -m pytest -q \
	 $(if $(filter-out 0,$(WORKERS)),-n $(WORKERS) --dist loadgroup) $(if $(K),-k '$(K)') $(PYTEST_FLAGS)

.PHONY: workloads test-programs test
workloads: $(WORKLOADS)
test-programs: $(if $(filter-out %_test.c,$(T)),all $(WORKLOADS)) $(CHOSEN_UNIT_TESTS)

test: test-programs
	@$(PYTEST) $(T)

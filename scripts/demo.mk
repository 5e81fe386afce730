# SPDX-License-Identifier: GPL-2.0
# The README's first commands.
.PHONY: demo demo-vm

demo: deps
	@echo "Building, then profiling tests/workloads/demo.c for three seconds."
	@$(MAKE) -s $(PARALLEL) all $(WORKLOAD_DIR)/demo
	@$(RETURN_BUILD)
	$(BUILD)/ibsprof report -- $(WORKLOAD_DIR)/demo

# ARGS replaces "report": ARGS='annotate chase_pointers'
demo-vm:
	@scripts/install-packages $(BUILD_PACKAGES) $(call packages_in,tests/packages/harness.txt)
	@$(MAKE) -s $(PARALLEL) all $(WORKLOAD_DIR)/demo $(WORKLOAD_DIR)/inject.so
	@$(RETURN_BUILD)
	@$(HARNESS) harness.demo $(ARGS)

# SPDX-License-Identifier: GPL-2.0
# A weak reference pulls nothing from the archive, so name the commands that exist.
COMMANDS := $(basename $(notdir $(shell grep -l '^const struct command ' user/cmd/*.c)))
$(BUILD)/ibsprof: LDFLAGS += $(COMMANDS:%=-Wl,-u,%_command) \
	$(if $(and $(wildcard user/collect/collector.c),$(wildcard user/symbols/symbols.c)),,-no-pie -Xlinker --warn-unresolved-symbols)

# SPDX-License-Identifier: GPL-2.0
# The tests of names run Rust and JavaScript, whose tools often come from elsewhere than Debian.
MISSING_RUNTIMES = $(if $(shell command -v rustc),,rustc) $(if $(shell command -v node),,nodejs)

.PHONY: runtime-deps
test-deps: runtime-deps
runtime-deps:
	@scripts/install-packages gcc $(MISSING_RUNTIMES) || [ "$$(id -u)" != 0 ]

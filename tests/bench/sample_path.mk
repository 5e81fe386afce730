# SPDX-License-Identifier: GPL-2.0
# The sample path's benchmark, which has a BPF program of its own.
$(BUILD)/gen/sample_path.skel.h: $(BUILD)/tests/bench/sample_path.bpf.o
	$(make_skeleton)

$(BUILD)/tests/bench/sample_path.o: $(BUILD)/gen/sample_path.skel.h

$(BUILD)/tests/bench/sample_path: $(BUILD)/tests/bench/sample_path.o $(BUILD)/libibsprof.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(LIBS) -o $@

tidy/tests/bench/sample_path.c: $(BUILD)/gen/sample_path.skel.h

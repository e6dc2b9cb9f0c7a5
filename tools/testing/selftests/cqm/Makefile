# SPDX-License-Identifier: GPL-2.0

CFLAGS += -Wall -O2 -pthread -I.. $(KHDR_INCLUDES)

LOCAL_HDRS += $(wildcard *.h lib/*.h)
TEST_GEN_PROGS := $(patsubst %.c,%,$(wildcard *_test.c))
TEST_GEN_PROGS_EXTENDED := cqm_load
EXTRA_CLEAN = $(LIB_OBJS) $(OUTPUT)/libcqm.a

include ../lib.mk

LIB_OBJS := $(patsubst %.c,$(OUTPUT)/%.o,$(wildcard lib/*.c))

$(TEST_GEN_PROGS) $(TEST_GEN_PROGS_EXTENDED): $(OUTPUT)/libcqm.a

$(OUTPUT)/libcqm.a: $(LIB_OBJS)
	$(call msg,AR,,$@)
	$(Q)$(RM) $@ && $(AR) rcs $@ $^

$(LIB_OBJS): $(OUTPUT)/%.o: %.c $(LOCAL_HDRS)
	$(call msg,CC,,$@)
	$(Q)mkdir -p $(@D) && $(COMPILE.c) $< -o $@

# SPDX-License-Identifier: GPL-2.0
ifeq ($(srctree),)
srctree := $(abspath $(CURDIR)/../..)
endif
include $(srctree)/tools/scripts/Makefile.include

prefix ?= /usr
bindir ?= $(prefix)/bin
mandir ?= $(prefix)/share/man
datadir ?= $(prefix)/share
unitdir ?= $(prefix)/lib/systemd/system

PKG_CONFIG ?= pkg-config
JSON_WRITER := $(srctree)/tools/bpf/bpftool

CFLAGS ?= -O2 -g
override CFLAGS += -std=gnu11 -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers \
	-D_GNU_SOURCE -I$(JSON_WRITER) \
	-I$(srctree)/tools/include -I$(srctree)/tools/include/uapi
override LDLIBS += $(shell $(PKG_CONFIG) --libs ncursesw 2>/dev/null || echo -lncursesw)

OBJECTS := $(patsubst %.c,$(OUTPUT)%.o,$(sort $(wildcard *.c)) json_writer.c)

all: $(OUTPUT)cqmtop

$(OUTPUT)cqmtop: $(OBJECTS)
	$(QUIET_LINK)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(OUTPUT)%.o: %.c $(wildcard *.h)
	$(QUIET_CC)$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(OUTPUT)json_writer.o: $(JSON_WRITER)/json_writer.c
	$(QUIET_CC)$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

install: $(OUTPUT)cqmtop
	install -D -m 755 $< $(DESTDIR)$(bindir)/cqmtop
	install -D -m 644 cqmtop.8 $(DESTDIR)$(mandir)/man8/cqmtop.8
	install -D -m 644 cqmtop.bash $(DESTDIR)$(datadir)/bash-completion/completions/cqmtop
	install -D -m 644 cqmtop.rules.yml $(DESTDIR)$(datadir)/cqmtop/cqmtop.rules.yml
	install -D -m 644 cqmtop.service $(DESTDIR)$(unitdir)/cqmtop.service
	sed -i 's,/usr/bin/cqmtop,$(bindir)/cqmtop,' $(DESTDIR)$(unitdir)/cqmtop.service

clean:
	$(RM) $(OUTPUT)cqmtop $(OBJECTS)

.PHONY: all install clean

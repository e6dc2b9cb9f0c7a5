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
LIBRARIES := ncursesw jansson libmicrohttpd mount
# That of the kernel tree
CQMTOP_VERSION := $(shell sed -En 's/^(VERSION|PATCHLEVEL|SUBLEVEL) = //p' $(srctree)/Makefile | paste -sd.)

CFLAGS ?= -O2 -g
override CFLAGS += -std=gnu11 -Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers \
	-D_GNU_SOURCE -DVERSION='"$(CQMTOP_VERSION)"' -pthread \
	-I$(srctree)/tools/include -I$(srctree)/tools/include/uapi
override LDLIBS += $(shell $(PKG_CONFIG) --libs $(LIBRARIES))

OBJECTS := $(patsubst %.c,$(OUTPUT)%.o,$(sort $(wildcard *.c)))

all: $(OUTPUT)cqmtop

$(OUTPUT)cqmtop: $(OBJECTS)
	$(QUIET_LINK)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(OUTPUT)%.o: %.c $(wildcard *.h)
	$(QUIET_CC)$(CC) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

install: $(OUTPUT)cqmtop
	install -D -m 755 $< $(DESTDIR)$(bindir)/cqmtop
	install -D -m 644 cqmtop.8 $(DESTDIR)$(mandir)/man8/cqmtop.8
	install -D -m 644 cqmtop.bash $(DESTDIR)$(datadir)/bash-completion/completions/cqmtop
	install -D -m 644 -t $(DESTDIR)$(datadir)/cqmtop cqmtop.rules.yml cqmtop.dashboard.json \
		cqmtop.daemonset.yml Containerfile
	install -D -m 644 cqmtop.service $(DESTDIR)$(unitdir)/cqmtop.service
	sed -i 's,/usr/bin/cqmtop,$(bindir)/cqmtop,' $(DESTDIR)$(unitdir)/cqmtop.service

clean:
	$(RM) $(OUTPUT)cqmtop $(OBJECTS)

.PHONY: all install clean

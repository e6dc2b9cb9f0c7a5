/* SPDX-License-Identifier: GPL-2.0 */
/* Serving /metrics over HTTP. */
#ifndef CQMTOP_LISTEN_H
#define CQMTOP_LISTEN_H

#include "buffer.h"

/* @address is PORT, for loopback, or :PORT, HOST:PORT or [IPV6]:PORT. Dies on failure. */
void listen_start(const char *address);

/* From now on serve these @nr texts, one after the other. */
void listen_publish(const struct buffer *texts, int nr);

#endif

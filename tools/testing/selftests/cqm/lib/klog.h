/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's log. */
#ifndef CQM_KLOG_H
#define CQM_KLOG_H

/* An fd that yields the lines logged from now on. Seek to 0 for the older ones. */
int klog_open(void);
/* Consume the log. Returns how many lines start with @prefix and hold @text. */
int klog_count(int fd, const char *prefix, const char *text);

#endif

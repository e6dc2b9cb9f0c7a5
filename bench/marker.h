/* SPDX-License-Identifier: GPL-2.0 */
/* The two instructions with which the benchmark starts and stops the profiler */
#ifndef BENCH_MARKER_H
#define BENCH_MARKER_H

/* nopl with a displacement that no compiler emits */
#define MARKER_BEGIN	"\x0f\x1f\x80\x43\x51\x4d\x01"
#define MARKER_END	"\x0f\x1f\x80\x43\x51\x4d\x02"

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The names of pods and containers, from the files that the node's runtimes keep. */
#ifndef CQMTOP_RUNTIMES_H
#define CQMTOP_RUNTIMES_H

/* What the host's / is called here. It ends with no slash. */
extern const char *host_root;

/* These return a new string, or NULL if no file has the name. */

/* "shop/indexer-0" */
char *runtimes_pod_name(const char *uid);
char *runtimes_container_name(const char *id);

/* The files may have changed. */
void runtimes_forget(void);

#endif

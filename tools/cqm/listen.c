// SPDX-License-Identifier: GPL-2.0
/* A request gets the last refresh and causes none, so a scraper cannot load the machine. */
#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "listen.h"

/* Each takes an fd that the cgroups' files may need. */
#define MAX_CONNECTIONS	32
#define IDLE_SECONDS	30

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* Under @lock. A connection that is still sending an older one holds a reference to that. */
static struct MHD_Response *metrics;

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned int status, char *why)
{
	struct MHD_Response *response;
	enum MHD_Result result;

	response = need(MHD_create_response_from_buffer(strlen(why), why, MHD_RESPMEM_PERSISTENT));
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

static enum MHD_Result answer(void *unused, struct MHD_Connection *connection, const char *url,
			      const char *method, const char *version, const char *upload,
			      size_t *upload_size, void **state)
{
	enum MHD_Result result;

	if (strcmp(url, "/metrics") && strcmp(url, "/metrics/"))
		return refuse(connection, MHD_HTTP_NOT_FOUND, "cqmtop serves only /metrics\n");
	if (strcmp(method, MHD_HTTP_METHOD_GET) && strcmp(method, MHD_HTTP_METHOD_HEAD))
		return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "use GET\n");

	pthread_mutex_lock(&lock);
	if (metrics)
		result = MHD_queue_response(connection, MHD_HTTP_OK, metrics);
	else
		result = refuse(connection, MHD_HTTP_SERVICE_UNAVAILABLE,
				"the first interval has not ended yet\n");
	pthread_mutex_unlock(&lock);
	return result;
}

static struct addrinfo *resolve(const char *address)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_PASSIVE }, *found;
	char *copy = new_string("%s%s", strchr(address, ':') ? "" : "127.0.0.1:", address);
	char *host = copy, *port = strrchr(copy, ':'), *end;
	long number = strtol(port + 1, &end, 10);
	int error;

	*port++ = '\0';
	if (*host == '[' && ends_with(host, "]")) {
		host++;
		port[-2] = '\0';
	}
	if (*end || number < 1 || number > 65535)
		die_with(EXIT_USAGE, "'%s' is no address; give PORT, :PORT or HOST:PORT", address);
	/* Every address, of IPv6 too if the kernel has that */
	if (!*host && !access("/proc/net/if_inet6", F_OK))
		hints.ai_family = AF_INET6;
	error = getaddrinfo(*host ? host : NULL, port, &hints, &found);
	if (error)
		die("cannot find '%s': %s; give an address of this machine", host,
		    gai_strerror(error));
	free(copy);
	return found;
}

/* Our own socket, as the library would not say why it cannot have one */
static int open_socket(const char *address)
{
	struct addrinfo *found = resolve(address);
	int fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK, 0), yes = 1, no = 0;

	if (fd >= 0 && found->ai_family == AF_INET6)
		setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof(no));
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) ||
	    bind(fd, found->ai_addr, found->ai_addrlen) || listen(fd, MAX_CONNECTIONS))
		die("cannot listen on %s: %m; choose another %s", address,
		    errno == EADDRINUSE || errno == EACCES ? "port" : "address");
	freeaddrinfo(found);
	return fd;
}

void listen_start(const char *address)
{
	int fd = open_socket(address);
	sigset_t all, before;

	/* The server's thread inherits this, and leaves the signals to ours. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	if (!MHD_start_daemon(MHD_USE_POLL_INTERNAL_THREAD, 0, NULL, NULL, answer, NULL,
			      MHD_OPTION_LISTEN_SOCKET, fd,
			      MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
			      MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END))
		die("cannot start the server's thread: %m; raise the limit on tasks or files");
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void listen_publish(const struct buffer *texts, int nr)
{
	struct MHD_Response *response, *old;
	struct buffer page = {};
	size_t len = 0;

	for (int i = 0; i < nr; i++)
		len += texts[i].len;
	buffer_grow(&page, len);
	for (int i = 0; i < nr; i++)
		buffer_bytes(&page, texts[i].text, texts[i].len);
	response = need(MHD_create_response_from_buffer(len, page.text, MHD_RESPMEM_MUST_FREE));
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
				"text/plain; version=0.0.4; charset=utf-8");

	pthread_mutex_lock(&lock);
	old = metrics;
	metrics = response;
	pthread_mutex_unlock(&lock);
	if (old)
		MHD_destroy_response(old);
}

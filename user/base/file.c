// SPDX-License-Identifier: GPL-2.0
/* The text or the number in a small file, and the limit on open files. */
#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

PRINTF_LIKE(3, 0)
static int read_text(char *text, size_t size, const char *path_format, va_list args)
{
	char path[PATH_MAX];
	size_t length = 0;
	ssize_t got = 0;
	int fd;

	text[0] = '\0';
	if (vsnprintf(path, sizeof(path), path_format, args) >= (int)sizeof(path))
		return -ENAMETOOLONG;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return -errno;
	while (length < size - 1 && (got = read(fd, text + length, size - 1 - length)) > 0)
		length += got;
	if (got < 0)
		got = -errno;
	close(fd);
	length -= length && text[length - 1] == '\n';
	text[length] = '\0';
	return (int)(got < 0 ? got : (ssize_t)length);
}

int file__read_text(char *text, size_t size, const char *path_format, ...)
{
	va_list args;
	int length;

	va_start(args, path_format);
	length = read_text(text, size, path_format, args);
	va_end(args);
	return length;
}

s64 file__read_number(s64 otherwise, const char *path_format, ...)
{
	char text[32], *end;
	va_list args;
	s64 number;

	va_start(args, path_format);
	read_text(text, sizeof(text), path_format, args);
	va_end(args);
	number = strtoll(text, &end, 0);
	return end == text ? otherwise : number;
}

void file__raise_open_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

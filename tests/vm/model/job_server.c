// SPDX-License-Identifier: GPL-2.0
/*
 * The guest's process 1: runs jobs and moves files for the host, over standard input and output.
 *
 * A request is a line "VERB JOB NUMBER LENGTH", then LENGTH bytes. A reply is a line
 * "RESULT LENGTH LENGTH", then two strings of those lengths. A negative RESULT is an errno.
 *
 *   s  start the script in the bytes as JOB       its pid
 *   w  wait NUMBER ms for JOB                     its status or -ETIMEDOUT, stdout, stderr
 *   k  send signal NUMBER to the process JOB      0
 *   p  write a file of mode NUMBER: path, 0, data 0
 *   g  read the file named by the bytes           0, data
 *   m  make the folder named by the bytes         0
 *   r  kill every process and forget the jobs     0
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
	JOBS_MAX = 256,
	CHUNK = 65536
};

struct job {
	pid_t pid;
	int status; /* negative while it runs */
	int out, err;
};

struct request {
	char verb;
	long job, number;
	size_t length;
	char *bytes;
};

static void send_file(int fd, off_t size)
{
	char chunk[CHUNK];

	for (off_t at = 0; at < size;) {
		ssize_t got = pread(fd, chunk, size - at < CHUNK ? size - at : CHUNK, at);

		if (got <= 0 || fwrite(chunk, got, 1, stdout) != 1)
			err(1, "cannot reply");
		at += got;
	}
}

static off_t file_size(int fd)
{
	struct stat st;

	return fd < 0 || fstat(fd, &st) ? 0 : st.st_size;
}

static void reply(int result, int first, int second)
{
	off_t first_size = file_size(first), second_size = file_size(second);

	printf("%d %ld %ld\n", result, first_size, second_size);
	send_file(first, first_size);
	send_file(second, second_size);
	fflush(stdout);
}

/* Appending keeps the output whole when several processes write, or one reopens /dev/stderr. */
static int open_output(void)
{
	int fd = memfd_create("output", MFD_CLOEXEC);

	if (fd < 0 || fcntl(fd, F_SETFL, O_APPEND))
		err(1, "memfd_create");
	return fd;
}

static void job__forget(struct job *job)
{
	if (job->pid) {
		close(job->out);
		close(job->err);
	}
	job->pid = 0;
}

static int job__start(struct job *job, const char *script)
{
	sigset_t none;

	job__forget(job);
	*job = (struct job){ .status = -ETIMEDOUT, .out = open_output(), .err = open_output() };
	job->pid = fork();
	if (job->pid)
		return job->pid < 0 ? -errno : job->pid;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	close(STDIN_FILENO);
	if (open("/dev/null", O_RDONLY) == STDIN_FILENO && dup2(job->out, STDOUT_FILENO) >= 0 &&
	    dup2(job->err, STDERR_FILENO) >= 0)
		execl("/bin/bash", "bash", "-c", script, NULL);
	err(127, "bash");
}

static void jobs__reap(struct job *jobs)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0)
		for (struct job *job = jobs; job < jobs + JOBS_MAX; job++)
			if (job->pid == pid && job->status < 0)
				job->status = WIFEXITED(status) ? WEXITSTATUS(status) :
								  128 + WTERMSIG(status);
}

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void jobs__wait(struct job *jobs, const struct job *job, long ms, const sigset_t *child)
{
	long deadline = now_ms() + ms;

	for (jobs__reap(jobs); job->status < 0 && ms > 0; ms = deadline - now_ms()) {
		struct timespec left = { ms / 1000, ms % 1000 * 1000000 };

		sigtimedwait(child, NULL, &left);
		jobs__reap(jobs);
	}
}

static void jobs__reset(struct job *jobs)
{
	kill(-1, SIGKILL);
	while (wait(NULL) > 0)
		;
	for (int i = 0; i < JOBS_MAX; i++)
		job__forget(&jobs[i]);
}

/* One write(), which is what the files of /proc and /sys want. */
static int put_file(const struct request *request)
{
	size_t skip = strlen(request->bytes) + 1, size = request->length - skip;
	int fd = open(request->bytes, O_WRONLY | O_CREAT | O_TRUNC, (mode_t)request->number);
	ssize_t written;
	int result;

	if (fd < 0)
		return -errno;
	written = write(fd, request->bytes + skip, size);
	result = written < 0 ? -errno : (size_t)written < size ? -ENOSPC : 0;
	close(fd);
	return result;
}

/* Through a copy, because the files of /proc do not tell their size. */
static void get_file(const char *path)
{
	int copy = open_output(), fd = open(path, O_RDONLY);
	char chunk[CHUNK];
	ssize_t got = -1;

	while (fd >= 0 && (got = read(fd, chunk, sizeof(chunk))) > 0 &&
	       write(copy, chunk, got) == got)
		;
	reply(got ? -errno : 0, copy, -1);
	close(copy);
	if (fd >= 0)
		close(fd);
}

static void request__read(struct request *request)
{
	char line[128], *at = line + 1;

	if (!fgets(line, sizeof(line), stdin))
		errx(1, "the host has gone");
	request->verb = line[0];
	request->job = strtol(at, &at, 10);
	request->number = strtol(at, &at, 10);
	request->length = strtoul(at, &at, 10);
	request->bytes = calloc(request->length + 1, 1);
	if (!request->bytes || fread(request->bytes, 1, request->length, stdin) != request->length)
		errx(1, "cannot read a request");
}

static void request__serve(const struct request *request, struct job *jobs, const sigset_t *child)
{
	struct job *job = &jobs[(unsigned long)request->job % JOBS_MAX];

	switch (request->verb) {
	case 's':
		reply(job__start(job, request->bytes), -1, -1);
		break;
	case 'w':
		jobs__wait(jobs, job, request->number, child);
		reply(job->status, job->out, job->err);
		break;
	case 'k':
		reply(kill((pid_t)request->job, (int)request->number) ? -errno : 0, -1, -1);
		break;
	case 'p':
		reply(put_file(request), -1, -1);
		break;
	case 'g':
		get_file(request->bytes);
		break;
	case 'm':
		reply(mkdir(request->bytes, 0777) ? -errno : 0, -1, -1);
		break;
	case 'r':
		jobs__reset(jobs);
		reply(0, -1, -1);
		break;
	default:
		reply(-EINVAL, -1, -1);
	}
}

int main(void)
{
	struct job jobs[JOBS_MAX] = {};
	sigset_t child;

	/* A reset kills every process, which must never happen outside a guest. */
	if (getpid() != 1)
		errx(2, "this is a guest's first process");
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	reply(0, -1, -1);
	for (;;) {
		struct request request;

		request__read(&request);
		jobs__reap(jobs);
		request__serve(&request, jobs, &child);
		free(request.bytes);
	}
}

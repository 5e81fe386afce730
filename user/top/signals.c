// SPDX-License-Identifier: GPL-2.0
/* Catching signals. */
#include "top/signals.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>
#include "base/clock.h"

#define PATIENCE_NS (3 * NS_PER_SECOND)

static const struct {
	int number;
	bool ends;
} caught[] = {
	{ SIGINT, true },   { SIGTERM, true },	{ SIGHUP, true },    { SIGQUIT, true },
	{ SIGUSR1, true },  { SIGUSR2, true },	{ SIGALRM, true },   { SIGXCPU, true },
	{ SIGTSTP, false }, { SIGCONT, false }, { SIGWINCH, false },
};

/* A handler takes no argument. signalfd would not do: it cannot end a write that is stuck. */
static struct {
	int pipe[2], terminal;
	u64 first_ns;
	struct sigaction before[ARRAY_SIZE(caught)];
} state = { .pipe = { -1, -1 } };

/* After Ctrl-S, or with nobody reading, the screen's thread would never get to the signal. */
static void unblock_terminal(int terminal)
{
	if (terminal < 0 || tcgetpgrp(terminal) != getpgrp())
		return;
	tcflow(terminal, TCOOFF);
	tcflush(terminal, TCOFLUSH);
	tcflow(terminal, TCOON);
}

/* A full pipe would keep the last table, and so the program, for ever. sudo repeats at once. */
static void give_up_if_stuck(int number)
{
	state.first_ns = state.first_ns ?: clock__now();
	if (clock__now() - state.first_ns < PATIENCE_NS)
		return;
	signal(number, SIG_DFL);
	raise(number);
}

static void on_signal(int number)
{
	int saved = errno;
	u8 byte = number;

	if (state.terminal < 0)
		give_up_if_stuck(number);
	if (write(state.pipe[1], &byte, 1) == 1 && (number == SIGTERM || number == SIGINT))
		unblock_terminal(state.terminal);
	errno = saved;
}

int signals__catch(int terminal, struct error *error)
{
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };

	if (pipe2(state.pipe, O_CLOEXEC | O_NONBLOCK))
		return error__set(error, errno, "cannot wait for signals: %s", strerror(errno));
	state.terminal = terminal;
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
		int number = caught[i].number;

		sigaction(number, NULL, &state.before[i]);
		/* nohup means it; a shell ignores SIGINT for any job in the background. */
		if (state.before[i].sa_handler == SIG_IGN && number != SIGINT)
			continue;
		if (caught[i].ends || terminal >= 0)
			sigaction(number, &action, NULL);
	}
	return state.pipe[0];
}

void signals__release(void)
{
	if (state.pipe[0] < 0)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaction(caught[i].number, &state.before[i], NULL);
	close(state.pipe[0]);
	close(state.pipe[1]);
	state.pipe[0] = state.pipe[1] = -1;
}

int signals__next(void)
{
	u8 byte;

	return read(state.pipe[0], &byte, 1) == 1 ? byte : 0;
}

void signals__suspend(void)
{
	struct sigaction ours;

	sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_DFL }, &ours);
	raise(SIGTSTP);
	sigaction(SIGTSTP, &ours, NULL);
}

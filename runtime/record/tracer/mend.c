// Only a running thread is stopped, but it may be running in the kernel, or get there just then. A
// system call takes the stop for a signal, and ends in one of three ways:
//
//	read, futex, poll	The kernel starts it again by itself.
//	epoll_wait, semop	It fails with EINTR. That is replaced by the kernel's own code
//				for "start again, unless a handler runs", which keeps real
//				signals right.
//	write of 100 kB		It returns 64 kB, where it would have waited for room. The
//				thread is sent back to write the other 36, and then sees 100.
#include "tracer/mend.h"

#include "tracer/devices.h"
#include "tracer/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>

enum {
	// Results that the kernel keeps from programs.
	FIRST_RESTART = 512,
	RESTART_UNLESS_HANDLED = 514,
	RESTART_BY_ANOTHER_CALL = 516,
	MOST_MOVED = 0x7ffff000,       // bytes, by one call
	SYSCALL_STOP = SIGTRAP | 0x80, // as a status
	PLAIN_FLAGS = MSG_NOSIGNAL | MSG_MORE | MSG_WAITALL | MSG_CMSG_CLOEXEC,
};

enum shape {
	BUFFER,	 // an address and a count
	VECTOR,	 // an array of those, and its length
	MESSAGE, // a struct msghdr, and flags
	COUNT,	 // of bytes, which come from a file that keeps its own place
};

static const struct mover {
	long number, for_pieces;
	enum shape shape;
	int first; // argument of the shape
} movers[] = {
	{SYS_write, SYS_write, BUFFER, 1},
	{SYS_writev, SYS_write, VECTOR, 1},
	{SYS_sendto, SYS_sendto, BUFFER, 1},
	{SYS_sendmsg, SYS_sendto, MESSAGE, 1},
	{SYS_read, SYS_read, BUFFER, 1},
	{SYS_readv, SYS_read, VECTOR, 1},
	{SYS_recvfrom, SYS_recvfrom, BUFFER, 1},
	{SYS_recvmsg, SYS_recvfrom, MESSAGE, 1},
	{SYS_getrandom, SYS_getrandom, BUFFER, 0},
	{SYS_sendfile, SYS_sendfile, COUNT, 3},
	{SYS_copy_file_range, SYS_copy_file_range, COUNT, 4},
};

// Makes the rest of the first buffer that is not yet moved the piece's.
static bool aim_at_vector(pid_t thread, uint64_t address, uint64_t length, uint64_t moved,
			  struct call *piece)
{
	static struct iovec buffers[IOV_MAX];
	if (length > IOV_MAX || !proc_copy(thread, address, buffers, length * sizeof(*buffers)))
		return false;
	for (const struct iovec *at = buffers; at < buffers + length; moved -= at++->iov_len) {
		if (moved < at->iov_len) {
			piece->arguments[1] = (uint64_t)at->iov_base + moved;
			piece->arguments[2] = at->iov_len - moved;
			return true;
		}
	}
	return false;
}

// Gives the call that moves the next piece. Returns false if there is none.
static bool next_piece(pid_t thread, const struct call *call, struct call *piece)
{
	const struct mover *mover = movers, *end = movers + sizeof(movers) / sizeof(*movers);
	while (mover < end && mover->number != call->number)
		mover++;
	if (mover == end || call->result <= 0 || call->result >= MOST_MOVED)
		return false;
	*piece = *call;
	piece->number = mover->for_pieces;
	uint64_t *own = piece->arguments + mover->first, moved = (uint64_t)call->result;
	if (piece->number == SYS_sendto || piece->number == SYS_recvfrom)
		piece->arguments[4] = piece->arguments[5] = 0; // a stream has no addresses
	if (mover->shape == VECTOR)
		return aim_at_vector(thread, own[0], own[1], moved, piece);
	if (mover->shape == MESSAGE) {
		struct msghdr message;
		piece->arguments[3] = own[1];
		// What is received ends with any descriptors that came along.
		return proc_copy(thread, own[0], &message, sizeof(message)) &&
		       !(call->number == SYS_recvmsg && message.msg_controllen) &&
		       aim_at_vector(thread, (uint64_t)message.msg_iov, message.msg_iovlen, moved,
				     piece);
	}
	if (mover->shape == BUFFER)
		*own++ += moved;
	bool is_left = moved < *own;
	*own -= moved;
	return is_left;
}

static bool is_stream(struct proc_path socket)
{
	char protocol[32] = "";
	return getxattr(socket.text, "system.sockprotoname", protocol, sizeof(protocol) - 1) > 0 &&
	       (strstr(protocol, "TCP") || strstr(protocol, "STREAM"));
}

// Whether the call returns early only for a signal, an error or the end of its data.
static bool would_have_gone_on(pid_t thread, const struct call *piece)
{
	if (piece->number == SYS_getrandom || piece->number == SYS_copy_file_range)
		return true;
	int descriptor = (int)piece->arguments[0];
	struct proc_path path = proc_path(thread, "fd/%d", descriptor);
	struct stat file;
	if (stat(path.text, &file) != 0)
		return false;
	if (piece->number == SYS_read)
		return S_ISCHR(file.st_mode) && device_fills_buffers(file.st_rdev);
	if (proc_field(proc_path(thread, "fdinfo/%d", descriptor), "flags", 8) & O_NONBLOCK)
		return false;
	if (S_ISCHR(file.st_mode))
		return device_empties_buffers(file.st_rdev);
	if (piece->number == SYS_write)
		return S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode);
	if (piece->number == SYS_sendfile)
		return !S_ISFIFO(file.st_mode);
	int flags = (int)piece->arguments[3];
	return !(flags & ~PLAIN_FLAGS) &&
	       (piece->number == SYS_sendto || (flags & MSG_WAITALL && is_stream(path)));
}

// A filter may forbid any call that the program did not make itself.
static bool is_filtered(pid_t thread)
{
	return proc_field(proc_path(thread, "status"), "Seccomp", 10);
}

static void send_back(pid_t thread, struct transfer *transfer, const struct call *piece)
{
	struct registers registers = transfer->registers;
	registers_call_again(&registers, piece);
	registers_write(thread, &registers);
	transfer->has_entered = false;
}

enum mending mend_call(pid_t thread, struct transfer *out)
{
	const struct call *call = &out->call;
	// A descriptor is gone although `close` failed.
	if ((call->result == -EINTR && call->number != SYS_close) ||
	    (call->result == -RESTART_BY_ANOTHER_CALL && call->number != SYS_restart_syscall &&
	     is_filtered(thread))) {
		registers_set_result(&out->registers, -RESTART_UNLESS_HANDLED);
		registers_write(thread, &out->registers);
		return MEND_RESTART;
	}
	if (call->result <= -FIRST_RESTART && call->result >= -RESTART_BY_ANOTHER_CALL)
		return MEND_RESTART;
	struct call piece;
	if (!next_piece(thread, call, &piece) || !would_have_gone_on(thread, &piece) ||
	    (piece.number != call->number && is_filtered(thread)))
		return MEND_NOTHING;
	send_back(thread, out, &piece);
	return MEND_TRANSFER;
}

// The kernel drops such a signal when it is sent, but not for a thread that is traced.
static bool is_ignored(pid_t thread, int number)
{
	struct proc_path status = proc_path(thread, "status");
	if (number == SIGCHLD || number == SIGCONT || number == SIGURG || number == SIGWINCH)
		return !(proc_field(status, "SigCgt", 16) >> (number - 1) & 1);
	return proc_field(status, "SigIgn", 16) >> (number - 1) & 1;
}

// If a signal ended the piece, the next one is set up all the same. The signal then stops the
// thread before it gets there.
static bool after_piece(pid_t thread, struct transfer *transfer, long result)
{
	bool was_interrupted = result == -EINTR || result <= -FIRST_RESTART;
	transfer->call.result += result > 0 ? result : 0;
	struct call piece;
	if (transfer->is_given_up || (result <= 0 && !was_interrupted) ||
	    !next_piece(thread, &transfer->call, &piece))
		return false;
	send_back(thread, transfer, &piece);
	return true;
}

bool mend_transfer(pid_t thread, int status, struct transfer *transfer)
{
	struct registers now;
	struct call piece;
	// After another thread's exec, the number may be that thread's.
	if (!registers_read(thread, &now) ||
	    registers_stack(&now) != registers_stack(&transfer->registers))
		return false;
	registers_call(&now, &piece);
	bool goes_on;
	if (status == SYSCALL_STOP && !transfer->has_entered)
		goes_on = transfer->has_entered = true;
	else if (status == SYSCALL_STOP)
		goes_on = after_piece(thread, transfer, piece.result);
	else if (status >> 8 == PTRACE_EVENT_STOP)
		goes_on = (status & 0xff) == SIGTRAP; // else the whole process is being stopped
	else
		goes_on = is_ignored(thread, status);
	if (!goes_on) {
		registers_set_result(&transfer->registers, transfer->call.result);
		registers_write(thread, &transfer->registers);
	}
	return goes_on;
}

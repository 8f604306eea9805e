/*
 * What the numbers in an architecture's system calls mean. Most architectures share most of them,
 * and the host has those, in resolve/stages/calls. Each arch/A/calls.c has what differs on A.
 * Only the host asks for this, so the linker leaves it out of device builds.
 */
#ifndef ARCH_CALL_ABI_H
#define ARCH_CALL_ABI_H

#include "arch/arch.h"

/*
 * The constants that one kind of argument is made of: at most one of `values`, and any of `flags`.
 * Each list is words, as in "CREAT=0x40(m) EXCL". A word without "=" has the next number, or in
 * `flags` the next bit. A flag of several bits comes before its parts. Parentheses say what the
 * constant makes of a call's optional arguments: see call_signatures.c.
 */
struct constant_list {
	const char *name;   /* by which signatures ask for it */
	const char *prefix; /* of each constant */
	const char *values; /* or NULL */
	const char *flags;  /* or NULL */
	uint32_t mask;	    /* the bits that `values` have; 0 for all */
	bool is_long;	    /* the argument is a long, and not an int */
};

struct call_abi {
	/* Each is looked at before the host's own, and may be NULL. */
	const struct constant_list *constants; /* the last has no name */
	const char *signatures;
	/*
	 * The first call makes the one that its first argument names. Its entry shows
	 * the arguments of that call without the number, and its exit shows the number.
	 */
	bool has_indirect_call;
	bool aligns_pairs;  /* a 64-bit argument starts at an even register */
	bool has_short_ids; /* chown() and its like take 16-bit ids, and chown32() whole ones */
	/*
	 * The kernel reads the paths of rename() in the order in which its compiler evaluates
	 * arguments. Where this is set, GCC starts with the last and Clang with the first.
	 */
	bool reads_paths_in_any_order;
};

/* NULL for NULL. */
const struct call_abi *call_abi_of(const struct arch *arch);

/* Parts of the host's lists, from which an architecture makes its own. */
/* clang-format off */
#define OPEN_FLAGS(direct, large_file, directory, no_follow, temporary) \
	"CREAT=0x40(m) EXCL NOCTTY TRUNC APPEND NONBLOCK SYNC=0x101000 DSYNC=0x1000 " \
	"DIRECT=" #direct " LARGEFILE=" #large_file " NOFOLLOW=" #no_follow " NOATIME=0x40000 " \
	"CLOEXEC PATH=0x200000 TMPFILE=" #temporary "(m) DIRECTORY=" #directory " ASYNC=0x2000 " \
	"EMPTYPATH=0x4000000"
#define OPEN_LISTS(list) \
	{ "open", "O_", .mask = 3, .values = "RDONLY WRONLY RDWR ACCMODE", .flags = (list) }, \
	{ "status", "O_", .flags = (list) }
#define ARM_OPEN_LISTS OPEN_LISTS(OPEN_FLAGS(0x10000, 0x20000, 0x4000, 0x8000, 0x404000))

#define MAP_LIST(more) \
	{ "map", "MAP_", .mask = 0xf, .is_long = true, \
	  .values = "FILE SHARED PRIVATE SHARED_VALIDATE DROPPABLE=8", \
	  .flags = "FIXED=0x10 ANONYMOUS " more "NORESERVE=0x4000 POPULATE NONBLOCK " \
		   "GROWSDOWN=0x100 DENYWRITE=0x800 EXECUTABLE LOCKED STACK=0x20000 HUGETLB SYNC " \
		   "FIXED_NOREPLACE" }
#define X86_MAP_LIST MAP_LIST("32BIT ABOVE4G ")

#define PROTECTION_LIST(more) \
	{ "prot", "PROT_", .is_long = true, .values = "NONE", \
	  .flags = "READ WRITE EXEC SEM " more "GROWSDOWN=0x1000000 GROWSUP" }

#define ADVICE_LIST(more) \
	{ "madvise", "MADV_", \
	  .values = "NORMAL RANDOM SEQUENTIAL WILLNEED DONTNEED FREE=8 REMOVE DONTFORK DOFORK " \
		    "MERGEABLE UNMERGEABLE HUGEPAGE NOHUGEPAGE DONTDUMP DODUMP WIPEONFORK " \
		    "KEEPONFORK COLD PAGEOUT POPULATE_READ POPULATE_WRITE DONTNEED_LOCKED " \
		    "COLLAPSE HWPOISON=100 " more "GUARD_INSTALL=102 GUARD_REMOVE" }

/* The flags of descriptors that are no files have the numbers of O_NONBLOCK and O_EXCL. */
#define DESCRIPTOR_LISTS(nonblock, exclusive, socket_types) \
	{ "inotify", "IN_", .flags = "NONBLOCK=" #nonblock " CLOEXEC=0x80000" }, \
	{ "eventfd", "EFD_", .flags = "SEMAPHORE CLOEXEC=0x80000 NONBLOCK=" #nonblock }, \
	{ "signalfd", "SFD_", .flags = "CLOEXEC=0x80000 NONBLOCK=" #nonblock }, \
	{ "timerfd", "TFD_", \
	  .flags = "TIMER_ABSTIME TIMER_CANCEL_ON_SET CLOEXEC=0x80000 NONBLOCK=" #nonblock }, \
	{ "pidfd", "PIDFD_", .flags = "NONBLOCK=" #nonblock " THREAD=" #exclusive }, \
	{ "socket", "SOCK_", .mask = 0xf, \
	  .values = socket_types " RAW RDM SEQPACKET DCCP PACKET=10", \
	  .flags = "CLOEXEC=0x80000 NONBLOCK=" #nonblock }, \
	{ "accept", "SOCK_", .flags = "CLOEXEC=0x80000 NONBLOCK=" #nonblock }

/* From 512 on they are the kernel's own: the program sees a restart, or EINTR. */
#define ERROR_LIST(above_34) \
	{ "error", "E", \
	  .values = "PERM=1 NOENT SRCH INTR IO NXIO 2BIG NOEXEC BADF CHILD AGAIN NOMEM ACCES " \
		    "FAULT NOTBLK BUSY EXIST XDEV NODEV NOTDIR ISDIR INVAL NFILE MFILE NOTTY " \
		    "TXTBSY FBIG NOSPC SPIPE ROFS MLINK PIPE DOM RANGE " above_34 \
		    " RESTARTSYS=512 RESTARTNOINTR RESTARTNOHAND NOIOCTLCMD RESTART_RESTARTBLOCK" }

#define CONTROL_LIST(locks_and_owners) \
	{ "fcntl", "F_", \
	  .values = "DUPFD(i) GETFD() SETFD(fd) GETFL() SETFL(open) " locks_and_owners \
		    " SETSIG=10(signal) GETSIG() SETOWN_EX=15 GETOWN_EX OFD_GETLK=36 OFD_SETLK " \
		    "OFD_SETLKW SETLEASE=1024(lease) GETLEASE() NOTIFY(b) DUPFD_QUERY(d) " \
		    "CREATED_QUERY() DUPFD_CLOEXEC=1030(i) SETPIPE_SZ(i) GETPIPE_SZ() " \
		    "ADD_SEALS(seal) GET_SEALS() GET_RW_HINT SET_RW_HINT" }

#define REQUEST_LIST(of_files) \
	{ "ioctl", "", \
	  .values = of_files " SIOCGIFNAME=0x8910 SIOCGIFCONF=0x8912 SIOCGIFFLAGS SIOCSIFFLAGS " \
		    "SIOCGIFADDR SIOCGIFMTU=0x8921 SIOCGIFHWADDR=0x8927 SIOCGIFINDEX=0x8933 " \
		    "SIOCETHTOOL=0x8946" }

#define SIGNAL_LIST(from_7_to_31) \
	{ "signal", "SIG", \
	  .values = "HUP=1 INT QUIT ILL TRAP ABRT " from_7_to_31 " RTMIN RT_1 RT_2 RT_3 RT_4 " \
		    "RT_5 RT_6 RT_7 RT_8 RT_9 RT_10 RT_11 RT_12 RT_13 RT_14 RT_15 RT_16 RT_17 " \
		    "RT_18 RT_19 RT_20 RT_21 RT_22 RT_23 RT_24 RT_25 RT_26 RT_27 RT_28 RT_29 " \
		    "RT_30 RT_31 RT_32" }

#define LIMIT_LIST(from_5_to_9) \
	{ "rlimit", "RLIMIT_", \
	  .values = "CPU FSIZE DATA STACK CORE " from_5_to_9 \
		    " LOCKS SIGPENDING MSGQUEUE NICE RTPRIO RTTIME" }

#define LEVEL_LIST(socket) \
	{ "level", "SOL_", \
	  .values = "IP(ip) SOCKET=" #socket "(so) TCP=6(tcp) UDP=17 IPV6=41(ipv6) RAW=255 " \
		    "PACKET=263 NETLINK=270" }
/* clang-format on */

#endif

#include "host/resolve/stages/trace/pt/packets.h"

#include <intel-pt.h>
#include <inttypes.h>

/* A packet that starts this near to the end of a buffer may reach into perf's padding. */
#define UNSETTLED_END (PSB_SIZE + 8)

size_t pt_find_psb(struct bytes bytes, size_t start)
{
	static const char psb[] = "\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82\2\x82";
	const uint8_t *end = bytes.data + bytes.size;
	const uint8_t *found =
		start < bytes.size ? memmem(bytes.data + start, bytes.size - start, psb, PSB_SIZE)
				   : NULL;

	if (!found)
		return bytes.size;
	/*
	 * The packet before a PSB may end in the PSB's pattern, which makes the match start too
	 * early.
	 */
	for (int i = 0; i < 4 && end - found >= PSB_SIZE + 2 && !memcmp(found + 2, psb, PSB_SIZE);
	     i++)
		found += 2;
	return (size_t)(found - bytes.data);
}

/* The names of packets, as in Intel's manual. */
static const char *const names[] = {
	[ppt_pad] = "PAD",	   [ppt_psb] = "PSB",	[ppt_psbend] = "PSBEND",
	[ppt_fup] = "FUP",	   [ppt_tip] = "TIP",	[ppt_tip_pge] = "TIP.PGE",
	[ppt_tip_pgd] = "TIP.PGD", [ppt_tnt_8] = "TNT", [ppt_tnt_64] = "TNT",
	[ppt_mode] = "MODE",	   [ppt_pip] = "PIP",	[ppt_vmcs] = "VMCS",
	[ppt_cbr] = "CBR",	   [ppt_tsc] = "TSC",	[ppt_tma] = "TMA",
	[ppt_mtc] = "MTC",	   [ppt_cyc] = "CYC",	[ppt_stop] = "TraceStop",
	[ppt_ovf] = "OVF",	   [ppt_mnt] = "MNT",	[ppt_exstop] = "EXSTOP",
	[ppt_mwait] = "MWAIT",	   [ppt_pwre] = "PWRE", [ppt_pwrx] = "PWRX",
	[ppt_ptw] = "PTW",
#if LIBIPT_VERSION >= 0x201
	[ppt_cfe] = "CFE",	   [ppt_evd] = "EVD",
#endif
};

static void print_value(struct printer *out, uint64_t value)
{
	print_text(out, " 0x");
	print_hex(out, value, 0, ' ');
}

static void print_outcomes(struct printer *out, const struct pt_packet_tnt *tnt)
{
	print_char(out, ' ');
	for (unsigned i = tnt->bit_size; i-- > 0;)
		print_char(out, tnt->payload >> i & 1 ? 'T' : 'N');
	print_text(out, " (");
	print_decimal(out, tnt->bit_size, 0, ' ');
	print_char(out, ')');
}

static void print_mode(struct printer *out, const struct pt_packet_mode *mode, const uint8_t *raw)
{
	const struct pt_packet_mode_exec *exec = &mode->bits.exec;

	if (mode->leaf == pt_mol_tsx)
		print_format(out, ".TSX TXAbort:%d InTX:%d", mode->bits.tsx.abrt,
			     mode->bits.tsx.intx);
	else
		print_format(out, ".Exec IF:%d %d", raw[1] >> 2 & 1,
			     exec->csl ? 64 : 16 << exec->csd);
}

/* The payloads of rare packets are shown as they are, as one number. */
static uint64_t raw_payload(const struct pt_packet *packet, const uint8_t *raw)
{
	size_t size = min_u64(packet->size - 2U, sizeof(uint64_t));
	struct cursor in = cursor_over(raw + packet->size - size, size);

	return cursor_number(&in, size);
}

static void print_payload(struct printer *out, const struct pt_packet *packet, const uint8_t *raw)
{
	switch (packet->type) {
	case ppt_tnt_8:
	case ppt_tnt_64:
		print_outcomes(out, &packet->payload.tnt);
		break;
	case ppt_fup:
	case ppt_tip:
	case ppt_tip_pge:
	case ppt_tip_pgd:
		if (packet->payload.ip.ipc == pt_ipc_suppressed)
			print_text(out, " no ip");
		else
			print_value(out, packet->payload.ip.ip);
		break;
	case ppt_mode:
		print_mode(out, &packet->payload.mode, raw);
		break;
	case ppt_pip:
		/* The field holds CR3 from its bit 5 up. */
		print_value(out, packet->payload.pip.cr3 >> 5);
		print_format(out, " (NR=%d)", packet->payload.pip.nr);
		break;
	case ppt_tma:
		print_format(out, " CTC 0x%x FC 0x%x", packet->payload.tma.ctc,
			     packet->payload.tma.fc);
		break;
	case ppt_tsc:
		print_value(out, packet->payload.tsc.tsc);
		break;
	case ppt_mtc:
		print_value(out, packet->payload.mtc.ctc);
		break;
	case ppt_cyc:
		print_value(out, packet->payload.cyc.value);
		break;
	case ppt_ptw:
		print_format(out, " 0x%" PRIx64 " IP:%d", packet->payload.ptw.payload,
			     packet->payload.ptw.ip);
		break;
	case ppt_exstop:
		print_format(out, " IP:%d", packet->payload.exstop.ip);
		break;
	default:
		if (packet->type != ppt_psb && packet->size > 2)
			print_value(out, raw_payload(packet, raw));
	}
}

struct packet_dump {
	struct printer *out;
	const char *label;
	const struct backlog_view *view;
	size_t end; /* no packet that starts from here on is printed yet */
};

/* Returns the offset at which to go on. */
static size_t skip_to_psb(const struct packet_dump *dump, size_t at, const char *why)
{
	size_t next = min_u64(pt_find_psb(dump->view->bytes, at), dump->end);

	if (next > at) {
		dump_line(dump->out, dump->label, dump->view->offset + at, why);
		print_format(dump->out, ": skipped %zu bytes\n", next - at);
	}
	return next;
}

static size_t dump_packet(const struct packet_dump *dump, struct pt_packet_decoder *decoder,
			  size_t at)
{
	const uint8_t *data = dump->view->bytes.data;
	struct pt_packet packet;

	if (pt_pkt_sync_set(decoder, at) < 0 || pt_pkt_next(decoder, &packet, sizeof(packet)) < 0 ||
	    (size_t)packet.type >= COUNT_OF(names) || !names[packet.type])
		return skip_to_psb(dump, at, "bad packet");

	size_t next = at + packet.size;

	dump_line(dump->out, dump->label, dump->view->offset + at, names[packet.type]);
	print_payload(dump->out, &packet, data + at);
	print_char(dump->out, '\n');
	while (packet.type == ppt_pad && next < dump->end && !data[next])
		next++;
	return next;
}

size_t pt_dump(struct printer *out, const char *label, const struct backlog_view *view)
{
	size_t size = view->bytes.size;
	const struct packet_dump dump = { out, label, view,
					  view->complete ? size
							 : size - min_u64(size, UNSETTLED_END) };
	struct pt_config config = { .size = sizeof(config) };

	config.begin = (uint8_t *)(uintptr_t)view->bytes.data;
	config.end = config.begin + size;
	/* After a break, the bytes may start in the middle of a packet. */
	if (view->before && !view->complete && size < MIB &&
	    pt_find_psb(view->bytes, 0) >= dump.end)
		return 0;

	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
	size_t at = view->before ? skip_to_psb(&dump, 0, "not in step") : 0;

	while (decoder && at < dump.end)
		at = dump_packet(&dump, decoder, at);
	pt_pkt_free_decoder(decoder);
	return at;
}

#include "host/resolve/stages/trace/spe/packets.h"

/* By the first byte of a header. The bits that the mask leaves out hold the index or the size. */
static const struct {
	uint8_t mask;
	uint8_t value;
	uint8_t index_mask;
	const char *name; /* as Arm's manual has it */
} headers[] = {
	[SPE_BAD] = { 0, 0, 0, "bad packet" },
	[SPE_PADDING] = { 0xff, 0x00, 0, "Padding" },
	[SPE_END] = { 0xff, 0x01, 0, "End" },
	[SPE_TIMESTAMP] = { 0xff, 0x71, 0, "Timestamp" },
	[SPE_EVENTS] = { 0xcf, 0x42, 0, "Events" },
	[SPE_DATA_SOURCE] = { 0xcf, 0x43, 0, "DataSource" },
	[SPE_CONTEXT] = { 0xfc, 0x64, 3, "Context" },
	[SPE_OPERATION] = { 0xfc, 0x48, 3, "OperationType" },
	[SPE_ADDRESS] = { 0xf8, 0xb0, 7, "Address" },
	[SPE_COUNTER] = { 0xf8, 0x98, 7, "Counter" },
};

bool spe_packet_read(struct cursor *in, struct spe_packet *packet)
{
	uint8_t header = cursor_u8(in);
	unsigned high_index = 0;

	/* An extended header has a byte before it, with two more bits of index. */
	if ((header & 0xfc) == 0x20) {
		high_index = (header & 3U) << 3;
		header = cursor_u8(in);
	}
	*packet = (struct spe_packet){ .type = SPE_COUNTER };
	while ((header & headers[packet->type].mask) != headers[packet->type].value)
		packet->type--;
	packet->index = high_index | (header & headers[packet->type].index_mask);
	if (packet->type >= SPE_TIMESTAMP)
		packet->payload = cursor_number(in, bit(header >> 4 & 3));
	while (packet->type == SPE_PADDING && in->left && !*in->next)
		cursor_u8(in);
	return !cursor_overran(in);
}

size_t spe_dump(struct printer *out, const char *label, const struct backlog_view *view)
{
	struct cursor in = cursor_over(view->bytes.data, view->bytes.size);
	struct spe_packet packet;
	size_t at = 0;

	for (; spe_packet_read(&in, &packet); at = view->bytes.size - in.left) {
		dump_line(out, label, view->offset + at, headers[packet.type].name);
		if (headers[packet.type].index_mask)
			print_format(out, "[%u]", packet.index);
		if (packet.type >= SPE_TIMESTAMP) {
			print_text(out, " 0x");
			print_hex(out, packet.payload, 0, ' ');
		}
		print_char(out, '\n');
	}
	return view->complete ? view->bytes.size : at;
}

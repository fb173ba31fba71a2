/* Host buffers that are made and freed a piece at a time. One call for gigabytes takes seconds, and
 * nothing can interrupt it. */
#include "engine/device/cuda/cuda_device.h"

void cuda_extend(struct device *base, struct buffer *buffer)
{
    struct cuda_buffer *whole = cuda_buffer_of(buffer);
    struct buffer_spec spec = buffer->spec;
    spec.size_bytes = MIN(spec.piece_bytes, spec.size_bytes - buffer->ready_bytes);
    spec.piece_bytes = 0;
    /* The pieces of a staged buffer share its stagers. */
    spec.memory = whole->staging ? MEMORY_PAGEABLE : spec.memory;
    struct cuda_buffer *piece = cuda_buffer_of(cuda_allocate(base, spec));
    if (!piece)
        return;
    piece->staging = whole->staging;
    whole->pieces[buffer->ready_bytes / buffer->spec.piece_bytes] = piece;
    buffer->ready_bytes += spec.size_bytes;
    buffer->setup_ns += piece->base.setup_ns;
    buffer->small_pages |= piece->base.small_pages;
    if (buffer->ready_bytes == buffer->spec.size_bytes)
        buffer->spec.node = piece->base.spec.node;
}

void cuda_shrink(struct device *base, struct buffer *buffer)
{
    struct cuda_buffer *piece =
        cuda_buffer_of(buffer)->pieces[(buffer->ready_bytes - 1) / buffer->spec.piece_bytes];
    buffer->ready_bytes -= piece->base.spec.size_bytes;
    piece->staging = NULL;
    cuda_release(base, &piece->base);
}

struct span cuda_first_piece(struct span span)
{
    const uint64_t piece_bytes = span.buffer->spec.piece_bytes;
    if (!piece_bytes)
        return span;
    const uint64_t offset = span.offset % piece_bytes;
    return (struct span){&cuda_buffer_of(span.buffer)->pieces[span.offset / piece_bytes]->base,
                         offset, MIN(span.size_bytes, piece_bytes - offset)};
}

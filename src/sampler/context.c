#include "sampler/context.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/resource.h"
#include "sampler/batch.h"

void pp_context_begin(struct pp_context *context)
{
    context->self = pp_task_of(open("/proc/self", O_RDONLY | O_DIRECTORY | O_CLOEXEC), gettid());
    pp_guest_init(&context->guest);
}

void pp_context_end(struct pp_context *context)
{
    pp_walker_free(&context->walker);
    pp_batch_free(&context->batch);
    pp_guest_free(&context->guest);
    pp_task_close(&context->self, 0);
    pp_drop_fd(&context->self.process_directory);
}

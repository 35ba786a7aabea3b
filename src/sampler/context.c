#include "sampler/context.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/resource.h"
#include "sampler/batch.h"
#include "sampler/native.h"

void pp_context_begin(struct pp_context *context, const struct pp_sampler_options *options)
{
    context->self =
        pp_os_thread_of(open("/proc/self", O_RDONLY | O_DIRECTORY | O_CLOEXEC), gettid());
    pp_guest_init(&context->guest);
    context->native.wanted = options->stops.native;
    context->may_stop = options->stops.native || options->stops.pause;
    if (context->may_stop)
        pp_stopper_init(&context->stopper);
}

void pp_context_end(struct pp_context *context)
{
    pp_walker_free(&context->walker);
    pp_stopper_free(&context->stopper);
    pp_native_free(&context->native);
    pp_batch_free(&context->batch);
    pp_guest_free(&context->guest);
    pp_os_thread_close(&context->self, 0);
    pp_drop_fd(&context->self.process_directory);
}

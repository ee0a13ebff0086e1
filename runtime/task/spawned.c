#include "runtime/task/spawned.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/scheduler/probes.h"
#include "runtime/scheduler/ready.h"
#include "runtime/scheduler/scheduler.h"
#include "runtime/sync/lease.h"
#include "runtime/sync/need.h"
#include "runtime/task/admission.h"
#include "runtime/task/submit.h"
#include "runtime/task/task.h"

static size_t need_offset(uint8_t parts) {
  return sizeof(struct weft__spawned) + (parts & WEFT__ROOT ? sizeof(weft_scope) : 0) +
         (parts & WEFT__FUTURE ? sizeof(weft_future) : 0);
}

static size_t record_size(uint8_t parts) {
  return need_offset(parts) + (parts & WEFT__NEED ? sizeof(struct weft__need) : 0);
}

static struct weft__need *need_of(struct weft__spawned *spawned) {
  uint8_t parts = spawned->work.parts;
  return parts & WEFT__NEED ? (void *)((char *)spawned + need_offset(parts)) : NULL;
}

static weft_status check(const weft_runtime *runtime, weft_fn fn, const void *arg,
                         const weft_options *options) {
  if (!fn) return WEFT__ERROR(WEFT_INVALID, "the task's function is NULL");
  if (options->copy > WEFT_MAX_COPY) {
    return weft_fail(WEFT_INVALID, 0, "copy is %zu, but at most %d bytes can be copied",
                     options->copy, WEFT_MAX_COPY);
  }
  if (options->copy && !arg) return WEFT__ERROR(WEFT_INVALID, "copy is set, but arg is NULL");
  if (options->group) WEFT_TRY(weft__check_group(runtime, options->group));
  return weft__check_priority(options->priority);
}

static weft_status begin_parts(struct weft__spawned *spawned, const weft_options *options) {
  weft_runtime *runtime = spawned->work.group->runtime;
  weft_scope *scope = weft__scope_of(spawned), *parent = spawned->parent;
  if (scope != parent) {
    if (parent) WEFT_TRY(weft__scope_link(parent));
    weft_event *outer =
        parent ? &parent->cancelled : &weft__scheduler_of(runtime)->admission->cancelled;
    WEFT_TRY(weft__scope_open(scope, runtime, outer, options->timeout));
  }
  if (!options->needs) return WEFT_OK;
  weft_status status = weft__need_begin(need_of(spawned), options->needs, scope, &spawned->work);
  if (status && scope != parent) weft__scope_close(scope);
  return status;
}

weft_status weft__spawned_create(weft_runtime *runtime, const weft_task *parent, weft_fn fn,
                                 void *arg, const weft_options *options, bool has_future,
                                 struct weft__spawned **result) {
  static const weft_options defaults;
  static const struct weft__context outside = {.priority = WEFT__NORMAL};
  if (!options) options = &defaults;
  WEFT_TRY(check(runtime, fn, arg, options));
  uint8_t parts = (uint8_t)((!parent || options->timeout ? WEFT__ROOT : 0) |
                            (options->needs ? WEFT__NEED : 0) | (has_future ? WEFT__FUTURE : 0));
  const size_t alignment = alignof(max_align_t);
  size_t copy_offset = (record_size(parts) + alignment - 1) / alignment * alignment;
  struct weft__spawned *spawned = malloc(copy_offset + options->copy);
  if (!spawned) return &weft__no_memory;

  const struct weft__context *inherited = parent ? weft__context_of(parent) : &outside;
  weft_group *group =
      parent ? weft__fiber_of(parent)->work.group : weft__scheduler_of(runtime)->groups[0];
  *spawned = (struct weft__spawned){
      .work.group = options->group ? options->group : group,
      .work.kind = WEFT__SPAWNED,
      .work.priority =
          options->priority ? weft__priority_index(options->priority) : inherited->priority,
      .work.parts = parts,
      .work.modes = weft__scheduler_of(runtime)->modes,
      .fn = fn,
      .arg = options->copy ? memcpy((char *)spawned + copy_offset, arg, options->copy) : arg,
      .parent = inherited->scope,
      .name = options->name ? options->name : inherited->name,
      .local = options->local ? options->local : inherited->local,
      .cleanup = options->cleanup,
      .done = options->done,
  };
  weft_status status = parts ? begin_parts(spawned, options) : WEFT_OK;
  if (status) {
    weft__probe();
    free(spawned);
    return status;
  }
  *result = spawned;
  return WEFT_OK;
}

bool weft__spawned_is_ready(struct weft__spawned *spawned) {
  struct weft__need *need = need_of(spawned);
  return !need || !weft__waiter_try_park(&need->waiter, 0);
}

weft_status weft_spawn(weft_task *task, weft_fn fn, void *arg, const weft_options *options) {
  if (!task) {
    return WEFT__ERROR(WEFT_INVALID, "weft_spawn: task is NULL; outside a task, use weft_submit");
  }
  WEFT_TRY(weft__check_task(task));
  // The child may have captured the task.
  if (weft__slot_of(task)->level >= weft__fiber_of(task)->checked) weft__check_forks_up_to(task);
  struct weft__worker *worker = weft__worker_of(task);
  struct weft__spawned *spawned = NULL;
  WEFT_TRY(weft__spawned_create(worker->runtime, task, fn, arg, options, false, &spawned));
  weft__scope_hold(spawned->parent);
  if (weft__spawned_is_ready(spawned)) weft__start(worker, &spawned->work);
  return WEFT_OK;
}

static weft_scope *end_child(struct weft__spawned *spawned, weft_status status) {
  weft_scope *parent = spawned->parent;
  if (spawned->done) weft_event_set(spawned->done, status);
  free(spawned);
  return parent;
}

weft_scope *weft__spawned_end(weft_scope *scope, weft_status status) {
  struct weft__spawned *spawned =
      weft__spawned_of(WEFT__CONTAINER(scope, struct weft__root, scope));
  if (spawned->parent) return end_child(spawned, status);
  weft__submission_end(spawned, status);
  return NULL;
}

static void finish(struct weft__spawned *spawned, weft_status status) {
  bool root = spawned->work.parts & WEFT__ROOT;
  weft_scope_drop(root ? weft__scope_of(spawned) : end_child(spawned, status), status);
}

// Takes the pool's answer: a lease that nobody owns yet, or why there is none.
static weft_status collect(struct weft__need *need, weft_lease *lease) {
  if (!need || !weft__need_was_answered(need)) return WEFT_OK;
  return weft__pool_collect(NULL, need->pool, &need->ticket, lease);
}

static void skip(struct weft__spawned *spawned, weft_lease lease, weft_status why) {
  weft__probe();
  if (lease.pool) weft_lease_restock(lease);
  if (spawned->cleanup) spawned->cleanup(spawned->arg, why);
  finish(spawned, why);
}

void weft__spawned_skip(struct weft__spawned *spawned, weft_status why) {
  struct weft__need *need = need_of(spawned);
  if (need && !weft__need_end(need, weft__scope_of(spawned))) return;
  weft_lease lease = {0};
  weft_status refusal = collect(need, &lease);
  skip(spawned, lease, refusal ? refusal : why);
}

static weft_status call(weft_task *task, const struct weft__spawned *spawned) {
  struct weft__pacing *pacing = &weft__worker_of(task)->pacing;
  int64_t began = pacing->timing ? weft__now() : 0;
  pacing->timing = false;
  weft_status status = spawned->fn(task, spawned->arg);
  if (began) weft__pacing_note_time(&weft__worker_of(task)->pacing, weft__now() - began);
  return status;
}

void weft__spawned_run(struct weft__fiber *fiber, struct weft__spawned *spawned) {
  weft_task *task = weft__base_of(fiber);
  weft_scope *scope = weft__scope_of(spawned);
  struct weft__need *need = need_of(spawned);
  if (need && !weft__need_end(need, scope)) return;
  weft_status status = weft__scope_why(scope);
  if (status) {
    weft__spawned_skip(spawned, status);
    return;
  }
  weft_lease needed;
  struct weft__context context = {scope,          need ? &needed : NULL,  spawned->name,
                                  spawned->local, spawned->work.priority, NULL};
  fiber->root = fiber;
  if (need) {
    status = weft__pool_collect(task, need->pool, &need->ticket, &needed);
    if (status) {
      skip(spawned, (weft_lease){0}, status);
      return;
    }
  }
  weft__task_begin(fiber, &context, spawned->work.modes);
  status = call(task, spawned);
  weft__end_if_in_child(fiber);
  if (fiber->claims.count || fiber->claims.at != fiber->claims.first)
    weft__claims_release_all(task);
  finish(spawned, weft__task_end(fiber, status));
}

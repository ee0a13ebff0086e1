#include "tests/flow/program.h"

#include <memory>
#include <numeric>
#include <random>

#include "tests/flow/device_fixture.h"

namespace {

constexpr weft_error kStopped = {WEFT_CANCELLED, 0, "stopped"};

enum Trigger { kValue, kError, kStop };

bool Handles(Trigger trigger, const Model &model) {
  if (!model.outcome) return trigger == kValue;
  return trigger == (model.outcome->code == WEFT_CANCELLED ? kStop : kError);
}

using HostFn = std::function<weft_status(weft_task *, weft_values &)>;
using LetFn = std::function<weft_flow *(weft_task *)>;

weft_flow *AddHostFn(weft_flow *flow, Trigger trigger, HostFn *fn) {
  static const auto call = [](weft_task *task, void *arg, weft_values *values) {
    return (*static_cast<HostFn *>(arg))(task, *values);
  };
  const auto on_error = [](weft_task *task, void *arg, weft_status, weft_values *values) {
    return call(task, arg, values);
  };
  if (trigger == kError) return weft_flow_upon_error(flow, on_error, fn);
  return (trigger == kValue ? weft_flow_then : weft_flow_upon_stopped)(flow, call, fn);
}

weft_flow *AddLetFn(weft_flow *flow, Trigger trigger, LetFn *fn) {
  const auto call = [](weft_task *task, void *arg, auto) {
    return (*static_cast<LetFn *>(arg))(task);
  };
  if (trigger == kError) return weft_flow_let_error(flow, call, fn);
  return (trigger == kValue ? weft_flow_let_value : weft_flow_let_stopped)(flow, call, fn);
}

weft_status StirOnHost(weft_task *, void *arg, const weft_values *values, size_t begin,
                       size_t end) {
  const Stir &stir = *static_cast<const Stir *>(arg);
  if (begin <= stir.index && stir.index < end) Apply(stir, values->at[0].u64);
  return WEFT_OK;
}

weft_status StirOnStream(void *stir, const weft_stream *stream) {
  uint64_t zero = 0;
  void *args[] = {stir, &zero};
  return weft_kernel_launch(stream, &stir_plain_kernel, kOneThread, args);
}

// What may be generated at some point of a program.
struct Context {
  int depth = 0;
  // At most one branch of a when_all may fail, so that no race decides the outcome.
  bool may_fail = true;
  bool repeated = false;
  std::vector<size_t> recent;  // cells whose steps come before this point
};

class Generator {
 public:
  Generator(const Machine &machine, unsigned seed) : machine_(machine), random_(seed) {}

  Program Chain(Context &context) {
    context.depth++;
    Program program = Source(context);
    for (size_t steps = Pick(5); steps > 0; steps--) Step(program, context);
    context.depth--;
    return program;
  }

 private:
  size_t Pick(size_t count) { return random_() % count; }
  Trigger PickTrigger() { return Pick(2) ? kValue : static_cast<Trigger>(1 + Pick(2)); }
  weft_status PickFailure() { return Pick(2) ? &kBoom : &kStopped; }
  weft_group *PickDevice() { return weft_device_group(machine_.devices[Pick(4) == 0]); }
  weft_group *PickGroup() { return Pick(3) ? PickDevice() : machine_.host; }

  // Appends a step, whose `effect` is interpreted for the outcome that `trigger` names, or for any.
  static void Add(Program &program, std::optional<Trigger> trigger,
                  std::function<weft_flow *(weft_flow *)> add,
                  std::function<void(Model &)> effect) {
    program.build = [before = std::move(program.build), add = std::move(add)] {
      return add(before());
    };
    program.interpret = [before = std::move(program.interpret), trigger,
                         effect = std::move(effect)](Model &model) {
      before(model);
      if (trigger && !Handles(*trigger, model)) return;
      if (trigger) model.outcome = WEFT_OK;
      effect(model);
    };
  }

  static void Move(Program &program, weft_group *group) {
    Add(
        program, {}, [=](weft_flow *flow) { return weft_flow_continues_on(flow, group); },
        [=](Model &model) { model.group = group; });
  }

  static void Follow(Program &program, const Program &next) {
    Add(
        program, kValue, [=](weft_flow *flow) { return weft_flow_sequence(flow, next.build()); },
        next.interpret);
  }

  Program Value() {
    const uint64_t value = Pick(1000);
    return {[=] { return Just(static_cast<int64_t>(value)); },
            [=](Model &model) { model.outcome = WEFT_OK, model.value = value; }};
  }

  Program Source(Context &context) {
    const size_t kind = context.depth > 3 ? 0 : Pick(10);
    if (kind == 1 || kind == 2) return Branches(context, false);
    // A split that one round's stop had spoilt would fail the next round by itself.
    if (kind == 3 && !context.repeated) return Branches(context, true);
    if (kind == 4 || kind == 5) return Repeat(context);
    if (kind == 6) {
      weft_group *group = PickGroup();
      const auto priority = static_cast<weft_priority>(Pick(4));
      Program program = {[=] { return weft_flow_schedule(group, priority); },
                         [=](Model &model) { model.outcome = WEFT_OK, model.group = group; }};
      Follow(program, Chain(context));
      return program;
    }
    if (kind != 7 || !context.may_fail) return Value();
    const weft_status failure = PickFailure();
    return {[=] {
              return failure == &kBoom ? weft_flow_just_error(failure) : weft_flow_just_stopped();
            },
            [=](Model &model) { model.outcome = failure; }};
  }

  Program Repeat(Context &context) {
    const bool was_repeated = std::exchange(context.repeated, true);
    // Only a long run of fixed steps is replayed.
    const bool long_run = !was_repeated && Pick(2);
    const size_t count = long_run ? 60 + Pick(80) : Pick(4);
    Program body = long_run ? Value() : Chain(context);
    if (long_run) Move(body, PickDevice());
    for (size_t steps = long_run ? 1 + Pick(4) : 0; steps > 0; steps--) DeviceStep(body, context);
    context.repeated = was_repeated;
    Program program = {[=] { return weft_flow_repeat_n(body.build(), count); },
                       [=](Model &model) {
                         weft_group *start = model.group;
                         model.outcome = WEFT_OK;
                         for (size_t i = 0; i < count && !model.outcome; i++) {
                           model.group = start;
                           body.interpret(model);
                         }
                       }};
    if (count == 0) Follow(program, Value());
    return program;
  }

  // Two branches, which both begin with one split if `shared`, and a step that mixes their values.
  Program Branches(Context &context, bool shared) {
    const Program stem = shared ? Chain(context) : Value();
    const auto split = std::make_shared<weft_flow *>();
    std::array<Program, 2> branches;
    std::array<size_t, 3> first_cell = {cells_};
    std::array<Context, 2> contexts = {context, context};
    const size_t failing = Pick(2);
    contexts[1 - failing].may_fail = false;
    for (size_t i = 0; i < 2; i++) {
      branches[i] = shared ? Program{[=] { return weft_flow_copy(*split); }, [](Model &) {}}
                           : Chain(contexts[i]);
      // Both consumers see a split's failure, and neither may turn it into another.
      if (shared) contexts[i].may_fail = false;
      contexts[i].depth += 2;
      if (shared) Step(branches[i], contexts[i]);
      first_cell[i + 1] = cells_;
    }
    for (const Context &branch : contexts)
      if (!branch.recent.empty()) context.recent.push_back(branch.recent.back());
    weft_group *mixer = PickDevice();
    Program program = {[=] {
                         *split = weft_flow_split(stem.build());
                         weft_flow *both[] = {branches[0].build(), branches[1].build()};
                         weft_flow_drop(*split);
                         return weft_flow_when_all(both, 2);
                       },
                       [=](Model &model) { Interpret(model, stem, branches, first_cell); }};
    if (Pick(2)) {
      Move(program, mixer);
      Add(
          program, kValue,
          [](weft_flow *flow) {
            return weft_flow_then_kernel(flow, &mix_two_kernel, WEFT_NO_ARGS);
          },
          [](Model &) {});
    } else {
      const auto mix = std::make_shared<HostFn>([](weft_task *, weft_values &values) {
        values = {1, {{.u64 = Mix(values.at[0].u64, values.at[1].u64)}}};
        return WEFT_OK;
      });
      Add(
          program, kValue, [=](weft_flow *flow) { return AddHostFn(flow, kValue, mix.get()); },
          [](Model &) {});
    }
    return program;
  }

  static void Interpret(Model &model, const Program &stem, const std::array<Program, 2> &branches,
                        const std::array<size_t, 3> &first_cell) {
    weft_group *start = model.group;
    stem.interpret(model);
    const Model fork = {model.outcome, model.value, model.group, {}};
    std::array<weft_status, 2> outcomes{};
    std::array<uint64_t, 2> values{};
    for (size_t i = 0; i < 2; i++) {
      model = {fork.outcome, fork.value, fork.group, std::move(model.cells)};
      branches[i].interpret(model);
      outcomes[i] = model.outcome;
      values[i] = model.value;
    }
    for (size_t i = 0; i < 2; i++)
      for (size_t cell = first_cell[i]; outcomes[1 - i] && cell < first_cell[i + 1]; cell++)
        model.cells[cell].reset();
    model = {outcomes[0] ? outcomes[0] : outcomes[1], Mix(values[0], values[1]), start,
             std::move(model.cells)};
  }

  void Step(Program &program, Context &context) {
    const size_t kind = Pick(context.depth > 3 ? 7 : 10);
    if (kind == 0) return Move(program, PickGroup());
    if (kind <= 2) return HostStep(program, context);
    if (kind == 3) return StirStep(program, context, 4 + Pick(3));
    if (kind == 9) return Follow(program, Chain(context));
    if (kind >= 7) return LetStep(program, context);
    Move(program, PickDevice());
    DeviceStep(program, context);
  }

  void HostStep(Program &program, const Context &context) {
    const Trigger trigger = PickTrigger();
    const uint64_t salt = Pick(1000);
    const weft_status failure = context.may_fail && Pick(4) == 0 ? PickFailure() : WEFT_OK;
    const auto number = [devices = machine_.devices](const weft_group *group) {
      return uint64_t{group == weft_device_group(devices[0])} +
             2 * uint64_t{group == weft_device_group(devices[1])};
    };
    const auto fn = std::make_shared<HostFn>([=](weft_task *task, weft_values &values) {
      const uint64_t before = values.count ? values.at[0].u64 : 0;
      values = {1, {{.u64 = Mix(before, salt + number(weft_task_group(task)))}}};
      return failure;
    });
    Add(
        program, trigger, [=](weft_flow *flow) { return AddHostFn(flow, trigger, fn.get()); },
        [=](Model &model) {
          model.value = Mix(trigger == kValue ? model.value : 0, salt + number(model.group));
          model.outcome = failure;
        });
  }

  void LetStep(Program &program, Context &context) {
    const Trigger trigger = PickTrigger();
    const bool eager = Pick(3) == 0;
    const Program next = Chain(context);
    const auto fn = std::make_shared<LetFn>([=](weft_task *task) {
      return eager ? weft_flow_ensure_started(weft_task_group(task), next.build()) : next.build();
    });
    Add(
        program, trigger, [=](weft_flow *flow) { return AddLetFn(flow, trigger, fn.get()); },
        next.interpret);
  }

  void DeviceStep(Program &program, Context &context) {
    const size_t kind = Pick(6);
    if (kind < 4) return StirStep(program, context, kind);
    const uint64_t salt = Pick(Machine::kCells);
    const uint64_t *data = machine_.cells + Machine::kCells;
    if (kind == 4)
      return Add(
          program, kValue,
          [=](weft_flow *flow) { return weft_flow_reduce(flow, data, salt, WEFT_U64, WEFT_SUM); },
          [=](Model &model) { model.value = std::accumulate(data, data + salt, uint64_t{0}); });
    const Trigger trigger = PickTrigger();
    Add(
        program, trigger,
        [=](weft_flow *flow) {
          if (trigger == kValue)
            return weft_flow_then_kernel(flow, &mix_in_kernel, WEFT_ARGUMENT(salt));
          return (trigger == kError ? weft_flow_upon_error_kernel : weft_flow_upon_stopped_kernel)(
              flow, &constant_kernel, WEFT_ARGUMENT(salt));
        },
        [=](Model &model) { model.value = trigger == kValue ? Mix(model.value, salt) : salt; });
  }

  // Kinds 0 to 3 need a device, and 4 to 6 run anywhere.
  static weft_flow *AddStir(weft_flow *flow, size_t kind, Stir *stir,
                            const std::array<weft_device *, 2> &devices) {
    const uint64_t zero = 0;
    const weft_argument args[] = {WEFT_ARGUMENT(*stir), WEFT_ARGUMENT(zero)};
    const auto enqueue = [](weft_task *, void *arg, const weft_stream *stream) {
      return StirOnStream(arg, stream);
    };
    if (kind == 0) return weft_flow_launch(flow, &stir_plain_kernel, kOneThread, args, 2);
    if (kind == 1) return weft_flow_enqueue_fixed(flow, StirOnStream, stir);
    if (kind == 2) return weft_flow_enqueue(flow, enqueue, stir);
    if (kind == 4) return weft_flow_bulk(flow, 3, StirOnHost, stir);
    weft_bulk bulk = {3, &stir_one_kernel, args[0], StirOnHost};
    if (kind == 6) bulk.devices = devices.data(), bulk.device_count = devices.size();
    return weft_flow_bulk_kernel(flow, &bulk);
  }

  void StirStep(Program &program, Context &context, size_t kind) {
    if (cells_ == Machine::kCells) return;
    const size_t cell = cells_++;
    std::vector<size_t> &recent = context.recent;
    if (recent.size() > 3) recent.erase(recent.begin(), recent.end() - 3);
    const auto stir = std::make_shared<Stir>(Stir{machine_.cells + cell, {}, Pick(3)});
    for (size_t i = 0; i < recent.size(); i++) stir->from[i] = machine_.cells + recent[i];
    Add(
        program, kValue,
        [=, devices = machine_.devices](weft_flow *flow) {
          return AddStir(flow, kind, stir.get(), devices);
        },
        [=](Model &model) {
          uint64_t sum = kind > 2 ? model.value : 0;
          std::optional<uint64_t> &mine = model.cells[cell];
          for (const size_t from : recent) {
            if (!model.cells[from]) mine.reset();
            sum += model.cells[from].value_or(0);
          }
          if (mine) Apply({&*mine, {}, 0}, sum);
        });
    recent.push_back(cell);
  }

  const Machine &machine_;
  std::mt19937 random_;
  size_t cells_ = 0;
};

}  // namespace

Program RandomProgram(const Machine &machine, unsigned seed) {
  Context context;
  return Generator(machine, seed).Chain(context);
}

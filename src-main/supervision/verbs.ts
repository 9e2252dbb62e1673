import { InputError } from '../../src-shared/errors.ts'
import type { Actor } from '../../src-shared/run/events.ts'
import { ROOT } from '../../src-shared/run/spec.ts'
import type { Verbs } from '../../src-shared/run/verbs.ts'
import { Cancelled } from '../attempt/attempt.ts'
import { observe } from './observe.ts'
import type { Scope } from './scope.ts'

/** The verbs as one actor may use them on a scope. */
export function verbsFor(scope: Scope, by: Actor): Verbs {
  const { mailbox, questions, staffing } = scope
  const root = () => scope.find(ROOT)

  const target = (name: string) => {
    const node = scope.find(name)
    if (by === 'supervisor' && node.id === ROOT)
      throw new InputError('That is you. To end the run, call stop.')
    return node
  }

  const stop = async (reason: string) => {
    if (by !== 'supervisor') return scope.cancel(root(), by, reason)
    if (root().inbox.hasUnread)
      throw new InputError('A message has arrived for you. Act on it before you finish.')
    scope.stop(new Cancelled(reason))
  }

  return {
    async spawn_worker(worker) {
      if (by === 'supervisor' && worker.model && !staffing.workerModels.includes(worker.model)) {
        throw new InputError({
          field: 'model',
          message: `must be one of ${staffing.workerModels.join(', ')}`,
        })
      }
      return (await scope.spawn(worker)).report()
    },

    observe_agent: async ({ worker }) => observe(scope.find(worker)),

    steer_agent: async ({ worker, text, interrupt }) => target(worker).inbox.send({ by, text, interrupt }),

    async cancel_worker({ worker, reason = `Cancelled by the ${by}` }) {
      const node = target(worker)
      await scope.cancel(node, by, reason)
      await node.finished
      return node.report()
    },

    async await_event(_, signal) {
      while (mailbox.isEmpty && scope.live.size > 0 && !root().inbox.hasUnread) {
        // It has seen every question by now, and has chosen to wait rather than answer.
        questions.escalate()
        await mailbox.wait(signal)
      }
      return { events: mailbox.take(), liveWorkers: scope.live.size }
    },

    ask_parent: (input, signal) => questions.ask(root(), input, signal),

    list_questions: async () => ({ questions: questions.list() }),

    answer_question: async ({ question, answer }) => questions.answer(question, answer, by),

    async submit_result() {
      await stop('The supervisor has finished')
      return { accepted: true }
    },

    async stop({ reason = `Stopped by the ${by}` }) {
      // A person who supervises is ending the run as planned, not calling it off.
      if (root().agent.profile.agent === 'person') {
        await root().log.commit({ type: 'cancel.requested', by, reason })
        scope.stop(new Cancelled(reason))
      } else await stop(reason)
      return { stopped: true }
    },
  }
}

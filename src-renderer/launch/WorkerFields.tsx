import type { ReactNode } from 'react'
import { Field, Segmented } from '../ui/Field.tsx'
import type { WorkerDraft } from './draft.ts'
import { ModelField } from './ModelField.tsx'

interface Props {
  worker: WorkerDraft
  defaultModel: string | undefined
  errorAt(field: string): string | undefined
  onChange(worker: WorkerDraft): void
  /** At the end of the first row. */
  children?: ReactNode
}

export const WORKER_FIELDS = 'key|task|model|instructions|command'

export function WorkerFields({ worker, defaultModel, errorAt, onChange, children }: Props) {
  const bind = (name: 'key' | 'task' | 'model' | 'instructions' | 'command') => ({
    value: worker[name],
    error: errorAt(name),
    onChange: (value: string) => onChange({ ...worker, [name]: value }),
  })
  return (
    <>
      <Field label="Key" mono {...bind('key')}>
        <Segmented
          label="Kind of worker"
          options={{ model: 'Model', command: 'Command' }}
          value={worker.kind}
          onChange={(kind) => onChange({ ...worker, kind })}
        />
        {children}
      </Field>
      {worker.kind === 'command' ? (
        <Field
          label="Command"
          mono
          lines={1}
          placeholder="node fix.js"
          hint="It reads the task on standard input."
          {...bind('command')}
        />
      ) : (
        <div className="fields">
          <ModelField label="Its model" placeholder={defaultModel || 'provider/model'} {...bind('model')} />
          <Field label="Its instructions" lines={1} placeholder="Optional" {...bind('instructions')} />
        </div>
      )}
      <Field label="Its task" lines={1} placeholder="The run's task" {...bind('task')} />
    </>
  )
}

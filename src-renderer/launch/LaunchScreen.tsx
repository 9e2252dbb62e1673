import './launch.css'
import { Eraser, FileInput, Play, Save } from 'lucide-react'
import { useEffect, useRef } from 'react'
import { call } from '../app/host.ts'
import { openRun } from '../app/navigation.ts'
import { useAction } from '../app/use-action.ts'
import { Button } from '../ui/Button.tsx'
import { Issues } from '../ui/Notices.tsx'
import { draftOf, specOf, useDraft } from './draft.ts'
import { unplaced } from './errors.ts'
import { LaunchFields, SHOWN_FIELDS } from './LaunchFields.tsx'

const spec = () => specOf(useDraft.getState())

/** Each resolves to a note for the person, if it has one. */
const ACTIONS = {
  async launch() {
    openRun((await call('launch', { spec: spec() })).run)
  },
  async load() {
    const path = await call('choosePath', { purpose: 'open-spec' })
    if (path) useDraft.setState(draftOf((await call('loadSpec', { path })).spec))
    return path && `Loaded ${path}`
  },
  async save() {
    const path = await call('choosePath', { purpose: 'save-spec' })
    if (path) await call('saveSpec', { path, spec: spec() })
    return path && `Saved ${path}`
  },
  async clear() {
    useDraft.setState(draftOf({}))
  },
}

export function LaunchScreen() {
  const form = useRef<HTMLFormElement>(null)
  const {
    run,
    busy,
    result: note,
    issues,
  } = useAction(async (name: keyof typeof ACTIONS) => (await ACTIONS[name]()) || undefined)
  useEffect(() => {
    if (issues.length > 0) form.current?.querySelector<HTMLElement>('[aria-invalid=true]')?.focus()
  }, [issues])

  return (
    // Enter alone does not launch: a run costs money, and Enter also accepts a suggestion.
    <form
      ref={form}
      className="pane"
      aria-label="New run"
      onKeyDown={(event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && run('launch')}
    >
      <header className="bar">
        <h1 className="grow">New run</h1>
        <Button kind="quiet" icon={Eraser} onClick={() => run('clear')}>
          Clear
        </Button>
        <Button kind="quiet" icon={FileInput} onClick={() => run('load')}>
          Load spec…
        </Button>
        <Button kind="quiet" icon={Save} onClick={() => run('save')}>
          Save spec…
        </Button>
      </header>
      <div className="scroll">
        <div className="page launch">
          <LaunchFields issues={issues.filter(({ file }) => !file)} />
        </div>
      </div>
      <footer className="launch-footer">
        <div className="row">
          <div className="grow">
            <Issues issues={unplaced(issues, SHOWN_FIELDS)} />
            <p className="truncate muted" role="status">
              {note}
            </p>
          </div>
          <Button kind="primary" icon={Play} busy={busy} title="Ctrl+Enter" onClick={() => run('launch')}>
            Launch
          </Button>
        </div>
      </footer>
    </form>
  )
}

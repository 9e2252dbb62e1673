import { create } from 'zustand'
import type { Notice } from '../../src-shared/api/contract.ts'
import { messageOf } from '../../src-shared/errors.ts'
import { call } from './host.ts'
import { navigate, openRun } from './navigation.ts'

/** An error with no form of its own to appear in. */
export const useToast = create<{ message?: string }>(() => ({}))

export const showError = (error: unknown): void => useToast.setState({ message: messageOf(error) })

let isStartingDemo = false

async function startDemo(): Promise<void> {
  if (isStartingDemo) return
  isStartingDemo = true
  await call('launchDemo', {}).then(({ run }) => openRun(run), showError)
  isStartingDemo = false
}

type MenuAction = Extract<Notice, { type: 'menu' }>['action']

interface AppCommand {
  title: string
  /** Works anywhere but in a text field. */
  key?: string
  run(): void
}

export const COMMANDS = {
  'new-run': { title: 'New run', key: 'n', run: () => navigate({ screen: 'launch' }) },
  open: { title: 'Open', run: () => {} },
  library: { title: 'Library', run: () => {} },
  palette: { title: 'Search', run: () => {} },
  demo: { title: 'Run the demo', run: startDemo },
  inbox: { title: 'Inbox', key: 'i', run: () => navigate({ screen: 'inbox' }) },
  settings: { title: 'Settings', key: ',', run: () => navigate({ screen: 'settings' }) },
} satisfies Record<MenuAction, AppCommand>

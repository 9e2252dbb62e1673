import './app.css'
import { X } from 'lucide-react'
import { useEffect } from 'react'
import { InboxScreen } from '../inbox/InboxScreen.tsx'
import { LaunchScreen } from '../launch/LaunchScreen.tsx'
import { Sidebar } from '../library/Sidebar.tsx'
import { RunScreen } from '../run/RunScreen.tsx'
import { SettingsScreen } from '../settings/SettingsScreen.tsx'
import { Button } from '../ui/Button.tsx'
import { ErrorBoundary } from '../ui/ErrorBoundary.tsx'
import { Split } from '../ui/Split.tsx'
import { COMMANDS, useToast } from './commands.ts'
import { onNotice } from './host.ts'
import { openRun, useNavigation } from './navigation.ts'
import { StartScreen } from './StartScreen.tsx'
import { useKeys } from './use-keys.ts'

const SCREENS = { start: StartScreen, launch: LaunchScreen, inbox: InboxScreen, settings: SettingsScreen }

const KEYS = Object.fromEntries(
  Object.values(COMMANDS).flatMap((command) => ('key' in command ? [[command.key, command.run]] : [])),
)

function CurrentScreen() {
  const screen = useNavigation((state) => state.screen)
  const run = useNavigation((state) => state.run)
  const Screen = screen === 'run' ? StartScreen : SCREENS[screen]
  return (
    <ErrorBoundary key={`${screen} ${run}`}>
      {screen === 'run' && run ? <RunScreen run={run} /> : <Screen />}
    </ErrorBoundary>
  )
}

function Toast() {
  const { message } = useToast()
  if (!message) return null
  return (
    <div className="toast" role="alert">
      <span>{message}</span>
      <Button
        kind="quiet"
        icon={X}
        aria-label="Dismiss"
        onClick={() => useToast.setState({ message: undefined })}
      />
    </div>
  )
}

export function App() {
  useKeys(KEYS)
  useEffect(
    () =>
      onNotice((notice) => {
        if (notice.type === 'show') openRun(notice.run, notice.node)
        if (notice.type === 'menu') COMMANDS[notice.action].run()
      }),
    [],
  )
  return (
    <>
      <Split
        name="app"
        first={{ defaultSize: 236, minSize: 180, maxSize: 420, groupResizeBehavior: 'preserve-pixel-size' }}
      >
        <Sidebar />
        <main className="screen">
          <CurrentScreen />
        </main>
      </Split>
      <Toast />
    </>
  )
}

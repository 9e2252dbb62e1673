import { KeyRound, type LucideIcon, Play, Plus } from 'lucide-react'
import { Logo } from '../ui/Logo.tsx'
import { type AppCommand, runCommand } from './commands.ts'
import { COMMANDS } from './global-commands.ts'

const WAYS_IN: [LucideIcon, string, string, AppCommand][] = [
  [
    Play,
    'Run the demo',
    'Three workers fix a date parser. The model is scripted, so it needs no key.',
    COMMANDS.demo,
  ],
  [
    Plus,
    'Start a run',
    'Choose a folder, a task, and the check that decides when it is done.',
    COMMANDS['new-run'],
  ],
  [
    KeyRound,
    'Connect a model',
    'Anthropic, OpenAI, Ollama, or any OpenAI-compatible server.',
    COMMANDS.settings,
  ],
]

export function StartScreen() {
  return (
    <div className="start">
      <Logo size={40} />
      <h1>Treeline</h1>
      <p className="muted">
        Run a tree of agents under one budget. Steer them as they work. Keep only what passes your check.
      </p>
      <div className="ways-in">
        {WAYS_IN.map(([Icon, title, detail, command]) => (
          <button key={title} type="button" onClick={() => runCommand(command)}>
            <Icon size={18} />
            <strong>{title}</strong>
            <span className="muted">{detail}</span>
          </button>
        ))}
      </div>
    </div>
  )
}

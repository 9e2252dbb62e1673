import { Ellipsis } from 'lucide-react'
import { useId } from 'react'
import { type AppCommand, keyLabel, runCommand } from '../app/commands.ts'
import { Button } from './Button.tsx'

export function Menu({ label, commands }: { label: string; commands: AppCommand[] }) {
  const id = useId()
  return (
    <>
      <Button kind="quiet" icon={Ellipsis} aria-label={label} popoverTarget={id} />
      <div id={id} popover="auto" className="menu">
        {commands.map((command) => (
          <button
            key={command.title}
            type="button"
            className="row"
            popoverTarget={id}
            popoverTargetAction="hide"
            onClick={() => runCommand(command)}
          >
            {command.title}
            {command.key && (
              <kbd className="push" aria-hidden>
                {keyLabel(command.key)}
              </kbd>
            )}
          </button>
        ))}
      </div>
    </>
  )
}

// Runs its arguments as a command, on a virtual display if there is no real one.
import { hasDisplay, run } from './shell.js'

const [program, ...args] = process.argv.slice(2)
if (hasDisplay) run(program, args)
else run('xvfb-run', ['--auto-servernum', '--server-args=-screen 0 1920x1200x24', program, ...args])

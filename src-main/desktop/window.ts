import { join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { app, BrowserWindow, nativeTheme, net, protocol, session, shell } from 'electron'

const SCHEME = 'treeline'
export const PAGE = `${SCHEME}://app/`

const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

const out = (...path: string[]) => join(fileURLToPath(new URL('..', import.meta.url)), ...path)

/** Call before the app is ready. On a scheme of its own, the page cannot read other files as file:// could. */
export function lockDownPages(): void {
  protocol.registerSchemesAsPrivileged([{ scheme: SCHEME, privileges: { standard: true, secure: true } }])
  app.on('web-contents-created', (_, contents) => {
    contents.on('will-navigate', (event) => event.preventDefault())
    contents.setWindowOpenHandler(({ url }) => {
      if (/^https?:\/\//.test(url)) void shell.openExternal(url)
      return { action: 'deny' }
    })
  })
  void app.whenReady().then(() => {
    session.defaultSession.setPermissionRequestHandler((_, permission, grant) =>
      grant(permission === 'clipboard-sanitized-write'),
    )
    // It would download dictionaries.
    session.defaultSession.setSpellCheckerLanguages([])
    protocol.handle(SCHEME, async ({ url }) => {
      // Parsing has resolved every `..`, and the path is not decoded.
      const { pathname } = new URL(url)
      const file = await net.fetch(
        pathToFileURL(out('renderer', pathname === '/' ? 'index.html' : pathname)).href,
      )
      return new Response(file.body, {
        headers: {
          'content-type': file.headers.get('content-type') ?? '',
          'content-security-policy': POLICY,
        },
      })
    })
  })
}

export function createWindow(): BrowserWindow {
  const window = new BrowserWindow({
    title: 'Treeline',
    width: 1360,
    height: 860,
    minWidth: 960,
    minHeight: 600,
    autoHideMenuBar: true,
    backgroundColor: nativeTheme.shouldUseDarkColors ? '#131416' : '#ffffff',
    webPreferences: {
      preload: out('preload', 'preload.cjs'),
      sandbox: true,
      contextIsolation: true,
      spellcheck: false,
    },
  })
  void window.loadURL(PAGE)
  return window
}

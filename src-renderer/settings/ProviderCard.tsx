import { PlugZap, Trash2 } from 'lucide-react'
import { useState } from 'react'
import type { ProviderStatus } from '../../src-shared/api/shapes.ts'
import { plural } from '../../src-shared/format.ts'
import { showError } from '../app/commands.ts'
import { call } from '../app/host.ts'
import { useAction } from '../app/use-action.ts'
import { Button } from '../ui/Button.tsx'
import { Banner, Issues } from '../ui/Notices.tsx'
import { Badge } from '../ui/Status.tsx'
import { useKnownModels } from './known-models.ts'

export function ProviderCard({
  provider: { id, url, keyEnv, keySource, builtIn },
}: {
  provider: ProviderStatus
}) {
  const [key, setKey] = useState('')
  const test = useAction(async () => {
    if (key) await call('saveKey', { id, key })
    setKey('')
    const { models } = await call('testConnection', { id })
    useKnownModels.setState({ [id]: models })
    return models
  })
  const keyState = { saved: 'key saved', environment: `key from ${keyEnv}`, none: keyEnv && 'no key' }[
    keySource ?? 'none'
  ]
  return (
    <form
      className="card stack"
      aria-label={id}
      onSubmit={(event) => {
        event.preventDefault()
        void test.run()
      }}
    >
      <div className="row">
        <h3>{id}</h3>
        {keyState && <Badge tone={keySource ? 'good' : 'muted'}>{keyState}</Badge>}
        <code className="truncate muted push">{url}</code>
      </div>
      <div className="row">
        <input
          className="input"
          type="password"
          aria-label={`Key for ${id}`}
          placeholder={
            keySource
              ? 'Paste a key to replace it'
              : keyEnv
                ? `Paste a key, or set ${keyEnv}`
                : 'Paste a key, if it needs one'
          }
          value={key}
          onChange={({ target }) => setKey(target.value)}
        />
        <Button type="submit" kind={key ? 'primary' : 'plain'} icon={PlugZap} busy={test.busy}>
          {key ? 'Save and test' : 'Test connection'}
        </Button>
        {keySource === 'saved' && (
          <Button onClick={() => call('saveKey', { id, key: null }).catch(showError)}>Forget key</Button>
        )}
        {!builtIn && (
          <Button
            kind="quiet"
            icon={Trash2}
            aria-label={`Remove ${id}`}
            onClick={() => call('saveProvider', { id, provider: null }).catch(showError)}
          />
        )}
      </div>
      {test.result && (
        <Banner tone="good">
          Connected. It offers {plural(test.result.length, 'model')}, which the launch form now suggests.
        </Banner>
      )}
      <Issues issues={test.issues} />
    </form>
  )
}

// A chart may deploy other things when it is upgraded than when it is installed. Both are then judged.
import { joinRenderings } from '../join';
import { NotRendered, orReason } from '../not-rendered';
import type { Rendering, RenderContext } from '../target';
import type { Job } from '../tools/job';
import { withoutNotes } from './job';

const ASKS_FOR_UPGRADE = /\.(?:IsUpgrade|IsInstall)\b|\.Release\.Revision\b/;

/** `render` runs a chart through Helm, and may then pass the result through Kustomize. */
export async function withUpgrade(
  context: RenderContext,
  render: (context: RenderContext) => Promise<Rendering>,
): Promise<Rendering> {
  const changingJobs = (change: (job: Job) => Job): RenderContext => ({
    ...context,
    run: (job) => context.run(job.tool === 'helm' ? change(job) : job),
  });
  let chart: Job | undefined;
  const noteChart = (job: Job): Job => {
    chart ??= job;
    return job;
  };
  const install = await render(changingJobs(noteChart));
  const asking = [...(chart?.files ?? [])].filter(
    ([name, content]) => name.endsWith('.tgz') || (typeof content === 'string' && ASKS_FOR_UPGRADE.test(content)),
  );
  if (asking.length === 0) return install;

  let reason: NotRendered | undefined;
  for (const asUpgrade of [flaggedAsUpgrade, withManifestsUpgrading]) {
    const upgrade = await orReason(() => render(changingJobs((job) => asUpgrade(withoutNotes(job)))));
    // If the two are the same, they share what is found out about where their fields come from.
    if (!(upgrade instanceof NotRendered)) return both(install, upgrade.text === install.text ? install : upgrade);
    reason ??= upgrade;
    // Without a pod at stake, an upgrade that cannot be rendered hides nothing.
    if (!asking.some(([, content]) => typeof content === 'string' && /\bcontainers:/.test(content))) return install;
  }
  return {
    ...install,
    unrenderedParts: [...(install.unrenderedParts ?? []), new NotRendered(`as an upgrade, ${reason?.message}`)],
  };
}

function both(install: Rendering, upgrade: Rendering): Rendering {
  const joined = joinRenderings([install, upgrade]);
  const objectId: Rendering['objectId'] = (resource) => joined.resourceId(resource).replace(/^\d+ /, '');
  return {
    ...joined,
    unreadValues: install.unreadValues,
    unrenderedParts: install.unrenderedParts,
    inputErrors: install.inputErrors,
    unprintedApis: install.unprintedApis,
    objectId,
  };
}

function flaggedAsUpgrade(job: Job): Job {
  return { ...job, args: [...job.args, '--is-upgrade'] };
}

/**
 * The helpers of many charts refuse an upgrade without the passwords that only a cluster has. Here they see an install,
 * and only the templates of objects see an upgrade.
 */
function withManifestsUpgrading(job: Job): Job {
  const files = Array.from(job.files, ([name, content]): [string, string | Buffer] => {
    const isManifest = typeof content === 'string' && /\/templates\/(?:.*\/)?[^_/][^/]*$/.test(name);
    return [name, isManifest ? content.replace(/[$\w.]*\.Release\.Is(?:Upgrade|Install)\b/g, '(not $&)') : content];
  });
  return { ...job, files: new Map(files) };
}

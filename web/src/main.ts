import { messageOf, type BackendName } from './messages';
import { call } from './page/calls';
import { byId } from './page/elements';
import { setUpRace } from './page/race';
import { runAgain, setUpRun } from './page/run';
import { runTask } from './page/tasks';
import { setUpTrain } from './page/train';

const choices = [...document.querySelectorAll<HTMLInputElement>('[name=backend]')];

/** Without a name, weft chooses. */
function switchBackend(wanted?: BackendName): Promise<void> {
  return runTask('the change of back end', byId('engine-status'), async (report) => {
    report('Starting…');
    let backend = await call('switchBackend', [wanted]).catch(messageOf);
    const failure = typeof backend === 'string' ? backend : undefined;
    if (typeof backend === 'string') backend = await call('switchBackend', ['weft']);
    for (const choice of choices) choice.checked = choice.value === backend.name;
    if (failure !== undefined) throw new Error(failure);
    report(backend.device);
  });
}

for (const choice of choices) {
  choice.onchange = () => Promise.all([switchBackend(choice.value as BackendName), runAgain()]);
}
void switchBackend();
setUpRun();
setUpTrain();
setUpRace();

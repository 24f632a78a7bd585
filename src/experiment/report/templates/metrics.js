// What each logged metric is called, and where it belongs.

/** By section, in the order shown. A metric that is not listed is named after its key. */
const METRIC_TITLES = {
  'Evaluation': {
    'eval/mean_return': 'Return',
    'eval/std_return': 'Spread of the return',
    'eval/mean_length': 'Episode length',
    'eval/terminated_share': 'Episodes terminated',
  },
  'Training episodes': {
    'episode_return': 'Return',
    'episode_length': 'Episode length',
    'terminated_share': 'Episodes terminated',
  },
  'Actor': {
    'actor_loss': 'Loss',
    'actor_grad_norm': 'Gradient norm',
    'actor_learning_rate': 'Learning rate',
    'entropy': 'Entropy',
    'action_std': 'Action noise',
    'kl': 'KL divergence',
    'clip_fraction': 'Samples clipped',
    'alpha': 'Temperature',
    'alpha_loss': 'Temperature loss',
  },
  'Critic': {
    'critic_loss': 'Loss',
    'critic_grad_norm': 'Gradient norm',
    'critic_learning_rate': 'Learning rate',
    'mean_value': 'Mean value',
    'explained_variance': 'Explained variance',
  },
  'Imitation': {
    'imitation/error': 'Error from the teacher',
    'imitation/norm': 'Imitation gradient norm',
    'imitation/rl_norm': 'RL gradient norm',
    'imitation/weight': 'Weight',
    'imitation/ratio': 'Ratio of the gradients',
    'imitation/capped': 'Minibatches capped',
    'imitation/fell_back': 'Minibatches that fell back',
  },
  'Speed': {
    'time/steps_per_second': 'Steps per second',
    'time/seconds': 'Training time [s]',
    'time/environment': 'In the environment [s]',
    'time/acting': 'Acting [s]',
    'time/recording': 'Recording [s]',
    'time/sampling': 'Sampling [s]',
    'time/critics': 'Updating the critics [s]',
    'time/actor': 'Updating the actor [s]',
  },
  'Other': {},
};

const SECTIONS_BY_PREFIX = [['eval/', 'Evaluation'], ['task/', 'Training episodes']];
const SHARES = /^((eval\/)?terminated_share|clip_fraction|imitation\/(capped|fell_back))$/;

/** The section, title and place of a metric, and how to write its values. */
function describeMetric(key, task) {
  const isShare = SHARES.test(key) || (task.is_built_in && /^(eval|task)\/success$/.test(key));
  const format = isShare ? formatShare : formatNumber;
  for (const [section, titles] of Object.entries(METRIC_TITLES)) {
    const place = Object.keys(titles).indexOf(key);
    if (place < 0) continue;
    const isCrash = task.can_crash && key.endsWith('terminated_share');
    return {key, section, place, isShare, format, title: isCrash ? 'Crashes' : titles[key]};
  }
  const [prefix, section] =
      SECTIONS_BY_PREFIX.find(([start]) => key.startsWith(start)) ?? ['', 'Other'];
  const name = key.slice(prefix.length);
  const words = name.charAt(0).toUpperCase() + name.slice(1).replaceAll('_', ' ');
  const title = SCENES[task.scene]?.figureTitles?.get(name) ?? words;
  return {key, section, place: 100, isShare, format, title};
}

function metricKeys(groups) {
  return [...new Set(groups.flatMap(group => [...group.curves.keys()]))];
}

/** The figures of an evaluation that say more about this task than its return does. */
function taskFigures(task) {
  const common = Object.keys(METRIC_TITLES.Evaluation);
  const own = metricKeys(task.groups).filter(k => k.startsWith('eval/') && !common.includes(k));
  const keys = task.can_crash ? ['eval/terminated_share', ...own.reverse()] : own;
  return keys.map(key => describeMetric(key, task));
}

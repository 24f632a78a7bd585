// Every configuration key, declared once. Whoever includes this list defines
// ALULA_KEY(type, name, used_by, fallback, allowed, help). Users' designated initialisers
// depend on the order, so a new key may go anywhere but an old one never moves.
// `used_by` is all, an algorithm, or a group of keys that algorithms name as theirs.

// clang-format off

// The run
ALULA_KEY(std::string, task, all, "", any(),
          "The task to learn.")
ALULA_KEY(std::string, algorithm, all, "sac", registered(),
          "The learning algorithm. A built-in task has a default of its own.")
ALULA_KEY(bool, preset, all, true, any(),
          "Start from the task's tuned settings for this algorithm.")
ALULA_KEY(std::int64_t, seed, all, 0, at_least(0),
          "Decides every random draw of the run.")
ALULA_KEY(std::int64_t, steps, all, 100000, at_least(1),
          "Transitions to train for, summed over environments.")
ALULA_KEY(int, n_envs, all, 1, between(1, 1 << 20),
          "Environments that step together.")
ALULA_KEY(int, threads, all, 0, between(0, 256),
          "Threads to use; 0 chooses from the sizes. The result does not depend on it.")
ALULA_KEY(int, shards, all, 1, between(1, 1024),
          "Fixed parts of each batch, and for PPO and APG of the environments, to run side by side.")
ALULA_KEY(std::string, device, all, "cpu", any(),
          "Where to train: cpu, cuda, or cuda:N for the GPU of that number.")
ALULA_KEY(std::string, precision, all, "fp32", one_of("fp32", "bf16"),
          "What wide layers multiply in while training. Without native bf16, a CPU runs fp32.")
ALULA_KEY(bool, blas, all, false, any(),
          "Multiply wide layers with the CBLAS that Alula was built with.")
ALULA_KEY(bool, profile, all, false, any(),
          "Log the seconds that each stage of training takes.")
ALULA_KEY(std::string, initial_policy, all, "", any(),
          "A policy file or run folder whose weights and normaliser the actor starts from.")
ALULA_KEY(std::int64_t, log_interval, all, 0, at_least(0),
          "Steps between lines of metrics; 0 chooses from the length of the run.")
ALULA_KEY(std::int64_t, eval_interval, all, 0, at_least(0),
          "Steps between evaluations; 0 chooses from the length of the run.")
ALULA_KEY(int, eval_episodes, all, 10, between(0, 1 << 24),
          "Episodes per evaluation; 0 for no evaluation.")
ALULA_KEY(std::string, info_keys, all, "", any(),
          "Numbers in a Gymnasium environment's info to log, such as \"speed,is_success:last\".")
ALULA_KEY(std::int64_t, checkpoint_interval, all, 1000000, at_least(0),
          "Steps between checkpoints; 0 for one at the end only.")

// What is learnt from
ALULA_KEY(double, gamma, all, 0.99, between(0, 1),
          "The discount per step.")
ALULA_KEY(int, batch_size, model_free, 256, between(1, 1 << 24),
          "Transitions per update; windows, for SAC and TD3 with a GRU.")
ALULA_KEY(bool, normalize_observations, all, false, any(),
          "Standardise observations by their running mean and variance, and clip them to 10.")
ALULA_KEY(double, observation_epsilon, all, 1e-8, between(1e-30, 1e30),
          "What normalize_observations adds to each variance. At 1 it magnifies nothing.")
ALULA_KEY(bool, normalize_rewards, model_free, false, any(),
          "Divide rewards by the running standard deviation of the discounted return.")
ALULA_KEY(double, reward_scale, all, 1, above(0),
          "A factor on the rewards that the learner sees. Reported returns stay raw.")
ALULA_KEY(bool, ignore_termination, model_free, false, any(),
          "Bootstrap through terminal states too, for tasks whose rewards are all negative.")
ALULA_KEY(std::string, actor_observation, all, "normal", one_of("normal", "privileged"),
          "What the actor sees. The privileged observation is for training a teacher.")
ALULA_KEY(double, noise_correlation, model_free, 0, fraction_below_one(),
          "The correlation of exploration noise between one step and the next.")

// Networks
ALULA_KEY(std::vector<int>, actor_encoder, all, widths(), layer_widths(),
          "Widths of the actor's dense layers before its GRUs.")
ALULA_KEY(std::vector<int>, actor_gru, all, widths(), layer_widths(),
          "Widths of the actor's GRUs.")
ALULA_KEY(std::vector<int>, actor_hidden, all, widths(64, 64), layer_widths(),
          "Widths of the actor's dense layers before its output.")
ALULA_KEY(std::vector<int>, critic_encoder, model_free, widths(), layer_widths(),
          "Widths of the critic's dense layers before its GRUs.")
ALULA_KEY(std::vector<int>, critic_gru, model_free, widths(), layer_widths(),
          "Widths of the critic's GRUs.")
ALULA_KEY(std::vector<int>, critic_hidden, model_free, widths(64, 64), layer_widths(),
          "Widths of the critic's dense layers before its output. An action joins at the first.")
ALULA_KEY(std::string, activation, all, "relu", activations(),
          "The activation of dense layers.")
ALULA_KEY(std::string, actor_activation, all, same_as("activation"), activations(),
          "The activation in the actor.")
ALULA_KEY(std::string, critic_activation, model_free, same_as("activation"), activations(),
          "The activation in the critic.")
ALULA_KEY(bool, critic_layer_norm, model_free, false, any(),
          "Layer norm before each of the critic's activations.")
ALULA_KEY(int, critic_atoms, replay, 0, between(0, 1024),
          "If not 0, critics give probabilities to this many returns, and rewards are scaled to fit.")

// Memory
ALULA_KEY(int, sequence_length, model_free, 32, between(1, 1 << 16),
          "With a GRU: the steps that one window or chunk spans.")
ALULA_KEY(bool, previous_action, all, true, any(),
          "With a GRU: feed it the previous action too.")
ALULA_KEY(int, burn_in, replay, 0, between(0, 1 << 16),
          "With a GRU: steps that only warm the memory up, where a window starts mid-episode.")
ALULA_KEY(bool, windows_from_start, replay, false, any(),
          "With a GRU: start windows only where an episode starts.")
ALULA_KEY(double, full_window_probability, replay, 1, between(0, 1),
          "With a GRU: how often a piece may fill its window; otherwise its length is drawn.")

// Optimiser
ALULA_KEY(double, learning_rate, all, 3e-4, at_least(0),
          "Adam's step size.")
ALULA_KEY(double, actor_learning_rate, all, same_as("learning_rate"), at_least(0),
          "The actor's step size.")
ALULA_KEY(double, critic_learning_rate, model_free, same_as("learning_rate"), at_least(0),
          "The critic's step size.")
ALULA_KEY(double, alpha_learning_rate, sac, same_as("learning_rate"), at_least(0),
          "The temperature's step size.")
ALULA_KEY(std::string, lr_schedule, all, "constant", one_of("constant", "linear", "cosine", "kl"),
          "Linear and cosine fall until the last step. PPO's kl adapts the actor's rate.")
ALULA_KEY(double, lr_floor, all, 0, between(0, 1),
          "The share of each rate that the linear and cosine schedules end at.")
ALULA_KEY(double, adam_beta1, all, 0.9, fraction_below_one(),
          "The decay of Adam's mean gradient.")
ALULA_KEY(double, actor_adam_beta1, all, same_as("adam_beta1"), fraction_below_one(),
          "The actor's adam_beta1.")
ALULA_KEY(double, critic_adam_beta1, model_free, same_as("adam_beta1"), fraction_below_one(),
          "The critic's adam_beta1.")
ALULA_KEY(double, alpha_adam_beta1, sac, same_as("adam_beta1"), fraction_below_one(),
          "The temperature's adam_beta1.")
ALULA_KEY(double, adam_beta2, all, 0.999, fraction_below_one(),
          "The decay of Adam's mean squared gradient.")
ALULA_KEY(double, actor_adam_beta2, all, same_as("adam_beta2"), fraction_below_one(),
          "The actor's adam_beta2.")
ALULA_KEY(double, critic_adam_beta2, model_free, same_as("adam_beta2"), fraction_below_one(),
          "The critic's adam_beta2.")
ALULA_KEY(double, alpha_adam_beta2, sac, same_as("adam_beta2"), fraction_below_one(),
          "The temperature's adam_beta2.")
ALULA_KEY(double, adam_epsilon, all, 1e-8, at_least(1e-30),
          "What Adam adds to the root mean squared gradient.")
ALULA_KEY(double, actor_adam_epsilon, all, same_as("adam_epsilon"), at_least(1e-30),
          "The actor's adam_epsilon.")
ALULA_KEY(double, critic_adam_epsilon, model_free, same_as("adam_epsilon"), at_least(1e-30),
          "The critic's adam_epsilon.")
ALULA_KEY(double, alpha_adam_epsilon, sac, same_as("adam_epsilon"), at_least(1e-30),
          "The temperature's adam_epsilon.")
ALULA_KEY(double, weight_decay, all, 0, at_least(0),
          "Decoupled decay of weight matrices, as in AdamW.")
ALULA_KEY(double, input_weight_decay, all, same_as("weight_decay"), at_least(0),
          "The decay of each network's first layer.")
ALULA_KEY(double, hidden_weight_decay, all, same_as("weight_decay"), at_least(0),
          "The decay of the layers between the first and the last.")
ALULA_KEY(double, output_weight_decay, all, same_as("weight_decay"), at_least(0),
          "The decay of each network's last layer.")
ALULA_KEY(double, max_grad_norm, all, 0, at_least(0),
          "Scale each network's gradient down to this norm; 0 for no limit.")
ALULA_KEY(double, max_grad_value, all, 0, at_least(0),
          "Clip each element of a gradient to this size, after max_grad_norm; 0 for no limit.")

// Replay
ALULA_KEY(std::int64_t, buffer_size, replay, 1000000, at_least(1),
          "Transitions kept for replay. Each episode's last observation takes the room of one.")
ALULA_KEY(std::int64_t, recent_steps, replay, 0, at_least(0),
          "If not 0, draw a transition in proportion to max(0.1, 1 - its age / recent_steps).")
ALULA_KEY(std::int64_t, learning_starts, replay, 1000, at_least(0),
          "Steps with uniformly random actions before learning starts.")
ALULA_KEY(std::int64_t, actor_learning_starts, replay, same_as("learning_starts"), at_least(0),
          "The step after which the actor trains, if later than learning_starts.")
ALULA_KEY(std::int64_t, critic_learning_starts, replay, same_as("learning_starts"), at_least(0),
          "The step after which the critics train, if later than learning_starts.")
ALULA_KEY(int, train_freq, replay, 1, at_least(1),
          "Vector steps between rounds of updates.")
ALULA_KEY(int, gradient_steps, replay, 1, at_least(1),
          "Critic updates per round.")
ALULA_KEY(std::int64_t, eager_steps, replay, 0, at_least(0),
          "Until this step, a round has at least one update for each of its transitions.")
ALULA_KEY(bool, overlap, replay, false, any(),
          "Make each round of updates while the environments take the next steps.")
ALULA_KEY(int, policy_delay, replay, 1, at_least(1),
          "Critic updates per actor update.")
ALULA_KEY(int, target_update_interval, replay, 1, at_least(1),
          "Critic updates per update of the target networks.")
ALULA_KEY(int, actor_target_update_interval, td3, same_as("target_update_interval"), at_least(1),
          "The target actor's target_update_interval.")
ALULA_KEY(int, critic_target_update_interval, td3, same_as("target_update_interval"), at_least(1),
          "The target critics' target_update_interval.")
ALULA_KEY(double, tau, replay, 0.005, between(0, 1),
          "How far a target network moves towards its source in one update.")
ALULA_KEY(double, actor_tau, td3, same_as("tau"), between(0, 1),
          "The target actor's tau.")
ALULA_KEY(double, critic_tau, td3, same_as("tau"), between(0, 1),
          "The target critics' tau.")
ALULA_KEY(int, n_step, replay, 1, between(1, 1 << 16),
          "Rewards summed before bootstrapping.")
ALULA_KEY(std::int64_t, n_step_starts, replay, 0, at_least(0),
          "Until this step, n_step counts as 1.")
ALULA_KEY(int, n_sampled_goal, replay, 0, between(0, 64),
          "Hindsight replay: each step is also learnt with this many goals that were reached later.")
ALULA_KEY(double, demonstration_fraction, replay, 0.5, between(0, 1),
          "With demonstrations: their share of each batch.")
ALULA_KEY(std::int64_t, anchor_steps, replay, 0, at_least(0),
          "With initial_policy: the fewest steps over which the actor is let go from that; 0 for no anchor.")
ALULA_KEY(bool, shared_batch, replay, true, any(),
          "Train both critics and the actor on one batch; otherwise each draws its own.")
ALULA_KEY(int, actor_batch_size, replay, same_as("batch_size"), between(1, 1 << 24),
          "The actor's batch_size, without shared_batch.")

// SAC
ALULA_KEY(double, alpha, sac, 0.5, at_least(0),
          "The temperature, or where its tuning starts. A fixed 0 turns entropy off.")
ALULA_KEY(bool, tune_alpha, sac, true, any(),
          "Tune the temperature towards target_entropy.")
ALULA_KEY(double, target_entropy, sac, automatic("minus the action size"), any(),
          "The entropy that the temperature is tuned towards, for actions in [-1, 1].")
ALULA_KEY(std::string, entropy_bonus, sac, "target", one_of("target", "reward", "none"),
          "Where the bonus enters the critics' target: with the next value, the reward, or not.")

// TD3
ALULA_KEY(double, exploration_noise, td3, 0.1, at_least(0),
          "The standard deviation of the noise on actions in [-1, 1] while collecting.")
ALULA_KEY(double, target_policy_noise, td3, 0.2, at_least(0),
          "The standard deviation of the noise on the target actor's actions.")
ALULA_KEY(double, target_noise_clip, td3, 0.5, at_least(0),
          "The largest size of that noise.")

// PPO
ALULA_KEY(int, n_steps, rollout, 256, between(1, 1 << 24),
          "Steps per environment in PPO's rollout, or in APG's window.")
ALULA_KEY(int, n_epochs, ppo, 10, between(1, 1 << 16),
          "Passes over each rollout.")
ALULA_KEY(double, gae_lambda, ppo, 0.95, between(0, 1),
          "The decay of the advantage trace.")
ALULA_KEY(double, clip_range, ppo, 0.2, above(0),
          "How far the probability ratio may leave 1 and still have a gradient.")
ALULA_KEY(double, ent_coef, ppo, 0.01, at_least(0),
          "The weight of the entropy bonus.")
ALULA_KEY(double, bound_coef, rollout, 0, at_least(0),
          "The weight of a loss that pulls the actor's mean back within the action's bounds.")
ALULA_KEY(double, initial_std, ppo, 0.5, between(1e-6, 1e3),
          "The first standard deviation of actions in [-1, 1].")
ALULA_KEY(bool, learn_std, ppo, true, any(),
          "Learn the standard deviation; otherwise it stays at initial_std.")
ALULA_KEY(std::string, squash, ppo, "clip", one_of("clip", "tanh"),
          "How a continuous action is brought into [-1, 1].")
ALULA_KEY(bool, normalize_advantage, ppo, true, any(),
          "Standardise the advantages of each minibatch.")
ALULA_KEY(bool, shuffle, ppo, true, any(),
          "Shuffle the rollout before each epoch.")
ALULA_KEY(bool, bootstrap_time_limit, ppo, true, any(),
          "At a time limit, bootstrap from the value of the true last observation.")
ALULA_KEY(double, desired_kl, ppo, 0.008, above(0),
          "The divergence from the rollout's policy that the kl schedule aims for.")
ALULA_KEY(int, actor_warmup_iterations, ppo, 0, at_least(0),
          "Iterations before the actor starts to train.")
ALULA_KEY(int, critic_warmup_iterations, ppo, 0, at_least(0),
          "Iterations before the critic starts to train.")
ALULA_KEY(bool, restart_each_iteration, ppo, false, any(),
          "Start new episodes everywhere at each iteration.")

// Imitation
ALULA_KEY(std::string, teacher, ppo, "", any(),
          "A policy file or run folder whose actions the imitation environments learn.")
ALULA_KEY(double, imitation_fraction, ppo, 0.5, between(0, 1),
          "With a teacher: the share of environments that imitate. 1 is plain distillation.")
ALULA_KEY(std::int64_t, teacher_forcing_updates, ppo, 0, at_least(0),
          "With a teacher: optimiser updates during which it drives the imitation environments.")
ALULA_KEY(double, imitation_weight, ppo, 1, at_least(0),
          "With a teacher: the weight of the imitation loss, and the fallback of imitation_ratio.")
ALULA_KEY(double, imitation_ratio, ppo, 0, at_least(0),
          "With a teacher: if not 0, make the imitation gradient this many times the RL gradient.")
ALULA_KEY(double, imitation_max_weight, ppo, 100, above(0),
          "With a teacher: the largest weight that imitation_ratio may choose.")

// APG
ALULA_KEY(int, lr_warmup_updates, apg, 20, at_least(0),
          "Updates over which the learning rate rises from 0.")
ALULA_KEY(double, max_action_grad_norm, apg, 0, at_least(0),
          "Scale each step's gradient by an action in [-1, 1] down to this norm; 0 for no limit.")
ALULA_KEY(double, curriculum_fraction, apg, 0, between(0, 1),
          "The share of the run over which the task's difficulty rises from 0 to 1.")

// clang-format on

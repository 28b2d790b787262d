# What a Flink cluster needs for sluport. run-local, Compose and Kubernetes all use this file.

# One slot is one Python process, and mostly one core.
taskmanager.numberOfTaskSlots: 1
# Beam keeps a worker, and the models that it has loaded, between stages only if Flink's own class
# loader has loaded Beam.
classloader.resolve-order: parent-first
# Many stages share the slot, and each would claim 512 buffers for its output.
taskmanager.network.sort-shuffle.min-buffers: 16

# A lost TaskManager costs the work that it held, not the job. One loss can take several attempts,
# as each result that was on it is found missing.
restart-strategy.type: fixed-delay
restart-strategy.fixed-delay.attempts: 10
restart-strategy.fixed-delay.delay: 2 s
heartbeat.interval: 2 s

web.submit.enable: false

# Flink's own start scripts work these out; `start` does not.
taskmanager.cpu.cores: 1
taskmanager.memory.task.heap.size: 1024 mb
taskmanager.memory.task.off-heap.size: 512 mb
taskmanager.memory.managed.size: 512 mb
taskmanager.memory.framework.heap.size: 128 mb
taskmanager.memory.framework.off-heap.size: 128 mb
taskmanager.memory.network.min: 128 mb
taskmanager.memory.network.max: 128 mb
taskmanager.memory.jvm-metaspace.size: 256 mb
taskmanager.memory.jvm-overhead.min: 192 mb
taskmanager.memory.jvm-overhead.max: 192 mb

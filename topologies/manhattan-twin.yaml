# A sweep: manhattan.yaml in virtual time and for real, to see that the two agree. Sixteen minutes.
#
#     emud sweep manhattan-twin.yaml
#
# The real runs go one at a time, and want an otherwise idle machine.
version: 1
scenario: manhattan.yaml
vary:
  backend: [userspace, sim]
seeds: 5
plots:
  - {x: backend, y: cqp.success_rate}
  - {x: backend, y: [medium.frames_sent, medium.bytes_sent, cqp.frames_sent, cqp.bytes_sent], relative_to: userspace,
     title: Traffic on the two backends, y_label: Relative to userspace}

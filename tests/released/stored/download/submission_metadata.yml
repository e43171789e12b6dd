submission_501:
  :submitters:
  - :name: Ada Byron
    :sid: '0042'
    :email: ada@example.edu
  - :name: Ed Fox
    :sid: '0046'
    :email: ed@example.edu
  :created_at: 2026-03-06 20:00:00.000000000 Z
submission_502:
  :submitters:
  - :name: Bo Chén
    :sid: '0043'
    :email: bo@example.edu
  :created_at: 2026-03-05 20:00:00.000000000 Z
submission_503:
  :submitters:
  - :name: Cy Diaz
    :sid: '0044'
    :email: cy@example.edu
  :created_at: 2026-03-04 20:00:00.000000000 Z
submission_504:
  :submitters:
  - :name: Di Evans
    :sid: '0045'
    :email: di@example.edu
  :created_at: 2026-03-08 20:00:00.000000000 Z

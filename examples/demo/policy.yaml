version: 1
servers:
  files:
    use: filesystem
  mail:
    rules:
      - { tool: send, all: { args: [to, cc, bcc], email: "*@example.com" }, sends: trusted }
      - { tool: read, sends: none }
      # The server is a servant, and itself says which mail is a stranger's.
      - { untrusted: false }

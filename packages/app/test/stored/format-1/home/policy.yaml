
version: 1
servers:
  a: &server
    rules:
      - { tool: secret, class: secret }
      - { tool: web, class: public, untrusted: true }
      - { tool: forbidden, verdict: deny }
      - { tool: "send*", sends: public }
      - { method: tools/call, sends: none, untrusted: false }
  b: *server

# A catalogue file in which another operator's Applications observe their Databases. Without apiTypes, both kinds are
# looked up by name when the operator starts, and you must give it the rights to list and watch them.
crds:
  application:
    operatorBox:
      cross:
        - crd: database
          selector:
            name: "{{ .metadata.name }}-db"
          as: db
        - crd: database
          selector:
            matchLabels:
              tier: platform
              tenant: "{{ .spec.tenant }}"
          as: shared
      configMap:
        found: "{{ .cross.db.found }}"
        phase: "{{ .cross.db.status.phase }}"
        storageGb: "{{ .cross.db.spec.storageGb }}"
        shared: '{{ .cross.shared.name | default "none" }}'
